-- Remembers acknowledged and cancelled ids while the queue's keep_done lasts.
local partition = require('core.partition')
local record = require('core.record')
local done = {}

---@class Message
---@field outcome? CancelOutcome It is set if the message has ended, and is only remembered.
---@field ended? number When it did.

---@class Transaction
---@field remembered? number How many ids this script has added.

---@param message Message
---@param outcome CancelOutcome
---@param ended number
---@return string
function done.encode(message, outcome, ended)
  return DoneEntry.encode({
    outcome = outcome, ended = ended, due = message.due, created = message.created,
    attempts = record.attempt(message), accepted = message.accepted or message.sequence,
  })
end

---@param tx Transaction
---@param id string
---@param entry string
---@param ended number
function done.remember(tx, id, entry, ended)
  redis.call('HSET', tx.keys.done, id, entry)
  redis.call('ZADD', tx.keys.done_times, int(ended), id)
  tx.remembered = (tx.remembered or 0) + 1
  partition.note_deadline(tx, ended + tx.settings.keep_done)
end

---@param bytes string
---@return DoneEntry?
function done.decode(bytes)
  local lacks_accepted = #bytes == DoneEntry.ACCEPTED_AT - 1
  return (DoneEntry.try_decode(lacks_accepted and bytes .. string.rep('\0', DoneEntry.BYTES) or bytes))
end

---@param id string
---@param bytes string
---@return Message?
local function of_entry(id, bytes)
  local entry = done.decode(bytes)
  if not entry then
    return nil
  end
  local message = record.blank(id)
  message.outcome, message.due, message.created = entry.outcome, entry.due, entry.created
  message.attempts, message.accepted, message.ended = entry.attempts, entry.accepted, entry.ended
  message.state = entry.outcome == CancelOutcome.ALREADY_DONE and State.DONE or State.CANCELLED
  message.seen = entry.outcome ~= CancelOutcome.CANCELLED
  return message
end

-- Returns whether the hash `done` may have an entry that a new message with its id must deal with.
---@param tx Transaction
---@return boolean
function done.is_in_use(tx)
  return (tx.settings.keep_done or tx.uses.done_bodies) and true or false
end

-- An entry that is past keep_done is forgotten, and is not returned.
---@param tx Transaction
---@param id string
---@return Message?
function done.find(tx, id)
  local bytes = done.is_in_use(tx) and redis.call('HGET', tx.keys.done, id)
  local message = bytes and (tx.hooks.read_kept(tx, id, bytes) or of_entry(id, bytes)) or nil
  if message and message.ended + (tx.settings.keep_done or 0) <= tx.now then
    done.forget(tx, { id })
    return nil
  end
  return message
end

---@param tx Transaction
---@param ids string[]
function done.forget(tx, ids)
  tx.hooks.on_forget(tx, ids)
  done.remove(tx, ids)
end

-- Removes the entries, and nothing that a feature stores for them.
---@param tx Transaction
---@param ids string[]
function done.remove(tx, ids)
  redis.call('HDEL', tx.keys.done, unpack(ids))
  redis.call('ZREM', tx.keys.done_times, unpack(ids))
end

return done
