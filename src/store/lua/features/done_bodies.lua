-- Keeps acknowledged messages whole, on a queue that has keep_done_bodies.
--
-- The message's record moves to the hash `done`, in place of a DoneEntry. Its payload and its window stay where
-- they are. So a kept message never takes more memory than it did while it was pending.
local done = require('core.done')
local messages = require('core.messages')
local partition = require('core.partition')
local payloads = require('core.payloads')
local record = require('core.record')
local write_buffer = require('core.write_buffer')
local index = require('features.index')
local windows = require('features.windows.definitions')

local done_bodies = {}

-- While a partition keeps bodies, maintenance checks this often whether Redis needs their memory.
done_bodies.CHECK_INTERVAL = 3e6

---@class Message
---@field is_kept? boolean It is done, and whole.

---@class Transaction
---@field last_kept? number The time that the latest message of this script was kept under.

-- Calls `act(tx, key, entry)` for each member of the index that stands for a kept message.
---@param tx Transaction
---@param act function
---@param message Message
function done_bodies.each_entry(tx, act, message)
  if message.group or message.tags then
    local labels = { group = message.group, tags = message.tags, sequence = 0, due = 0, created = 0 }
    index.each_entry(tx, function(_, key, entry)
      act(tx, key, IndexPrefix.DONE .. entry)
    end, labels, Member.encode({ sequence = message.first_done or message.ended, id = message.id }))
  end
end

---@param tx Transaction
---@param message Message
function done_bodies.keep(tx, message)
  local attempts, bytes = record.attempt(message), message.bytes
  -- A record that comes from a page may have a large payload in it.
  if attempts ~= 1 or #bytes > record.MAX_INLINE_BYTES then
    local stored = record.decode(message.id, bytes)
    stored.done_attempts = attempts ~= 1 and attempts or nil
    record.update_fields(stored)
    bytes = messages.encode(tx, stored)
  end
  -- No two get the same time, so that a replay can follow the order of their Acks.
  message.is_kept, message.ended = true, math.max(tx.now, (tx.last_kept or 0) + 1)
  tx.last_kept = message.ended
  done.remember(tx, message.id, bytes, message.ended)
  done_bodies.each_entry(tx, index.add_member, message)
  partition.note_deadline(tx, tx.now + done_bodies.CHECK_INTERVAL)
end

-- Returns the message that an entry of the hash `done` holds, or nil if that is only a DoneEntry.
---@param tx Transaction
---@param id string
---@param bytes string
---@return Message?
function done_bodies.read(tx, id, bytes)
  if (string.byte(bytes) or 0) < RecordFlag.PLAIN then
    return nil
  end
  local message = record.decode(id, bytes)
  message.state, message.outcome, message.seen = State.DONE, CancelOutcome.ALREADY_DONE, true
  message.is_kept, message.attempts = not message.damaged, message.done_attempts or 1
  message.ended = tonumber(redis.call('ZSCORE', tx.keys.done_times, id)) or 0
  return message
end

-- Removes what is stored for a kept message outside its entry.
---@param tx Transaction
---@param message Message
local function release(tx, message)
  done_bodies.each_entry(tx, write_buffer.remove, message)
  payloads.remove(tx, message)
  if message.window then
    windows.release(tx, message)
  end
end

---@param tx Transaction
---@param ids string[]
function done_bodies.forget(tx, ids)
  for i, bytes in ipairs(redis.call('HMGET', tx.keys.done, unpack(ids))) do
    local message = bytes and not record.plain_sequence(bytes) and done_bodies.read(tx, ids[i], bytes)
    if message then
      release(tx, message)
    end
  end
end

-- Takes a kept message out of the done ones, and leaves its payload and window for its next life.
---@param tx Transaction
---@param message Message
function done_bodies.take_out(tx, message)
  done_bodies.each_entry(tx, write_buffer.remove, message)
  done.remove(tx, { message.id })
  message.first_done = message.first_done or message.ended
  message.is_kept, message.outcome, message.ended, message.done_attempts = nil, nil, nil, nil
end

-- Returns whether any id has ended since those that have lost their bodies.
---@param tx Transaction
---@return boolean
function done_bodies.may_have_any(tx)
  local from = '(' .. int(partition.read_number(tx, Meta.BODIES_DROPPED_UNTIL))
  return redis.call('ZCOUNT', tx.keys.done_times, from, '+inf') > 0
end

-- Looks at up to `limit` of the oldest done ids, and leaves only a DoneEntry of each. Returns how many were whole.
---@param tx Transaction
---@param limit number
---@return number
function done_bodies.drop_oldest(tx, limit)
  local from = '(' .. int(partition.read_number(tx, Meta.BODIES_DROPPED_UNTIL))
  local rows = redis.call('ZRANGE', tx.keys.done_times, from, '(' .. int(tx.now), 'BYSCORE',
    'LIMIT', '0', int(limit), 'WITHSCORES')
  local count = 0
  for i = 1, #rows, 2 do
    local message = done_bodies.read(tx, rows[i], redis.call('HGET', tx.keys.done, rows[i]) or '')
    if message then
      release(tx, message)
      redis.call('HSET', tx.keys.done, message.id, done.encode(message, CancelOutcome.ALREADY_DONE, message.ended))
      count = count + 1
    end
    partition.set(tx, Meta.BODIES_DROPPED_UNTIL, tonumber(rows[i + 1]) or 0)
  end
  return count
end

return done_bodies
