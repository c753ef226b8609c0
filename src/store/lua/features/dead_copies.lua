-- Records each death on a queue that has copy_dead_to, in the same script, until a server has stored its copy.
--
-- The sorted set `dead-copies` says when to try each. A copy is read from its dead letter, so it takes little
-- memory while it waits. Only if that is about to change or go is the copy stored in `dead-copy-bodies`.
local messages = require('core.messages')
local partition = require('core.partition')
local payloads = require('core.payloads')
local record = require('core.record')
local sorted_sets = require('core.sorted_sets')

local dead_copies = {}

-- One server at a time copies for a partition, which keeps the order. If it dies, another goes on after this long.
dead_copies.LEASE = 6e6
-- While there is work, maintenance looks again this often.
dead_copies.PAUSE = 1e6

---@class Message
---@field died_elsewhere? boolean It is being imported as a dead letter.

---@param message Message
---@return string
local function key_of(message)
  return DeathKey.encode({ accepted = message.accepted or message.sequence, number = message.deaths, id = message.id })
end

---@param tx Transaction
---@param message Message
---@return string
local function encode(tx, message)
  return DeadCopy.encode({
    attempts = message.attempts, error = message.error, fields = message.fields or '',
    payload = payloads.read(tx, message),
  })
end

---@param tx Transaction
---@return number
function dead_copies.count(tx)
  return redis.call('ZCARD', tx.keys.dead_copies)
end

-- Returns when there are copies to take, or NEVER.
---@param tx Transaction
---@return number
function dead_copies.next_time(tx)
  local waits_until = partition.read_number(tx, Meta.DEAD_COPIES_WAIT_UNTIL)
  -- One that lies further ahead than it can was set before the clock went back.
  waits_until = waits_until <= tx.now + dead_copies.LEASE and waits_until or 0
  return math.max(sorted_sets.first_score(tx.keys.dead_copies), waits_until)
end

-- Records the death of the message that is stored under `id`.
---@param tx Transaction
---@param id string
function dead_copies.add(tx, id)
  local message = record.decode(id, redis.call('HGET', tx.keys.records, id) or '')
  message.deaths = (message.deaths or 0) + 1
  record.update_fields(message)
  messages.save_record(tx, message)
  redis.call('ZADD', tx.keys.dead_copies, int(tx.now), key_of(message))
  partition.set(tx, Meta.DEAD_COPY_TARGET, tx.settings.copy_dead_to)
  partition.note_deadline(tx, tx.now)
end

-- Call this before a dead letter changes or goes.
---@param tx Transaction
---@param message Message
function dead_copies.detach(tx, message)
  local key = message.deaths and key_of(message)
  if key and redis.call('ZSCORE', tx.keys.dead_copies, key)
    and redis.call('HEXISTS', tx.keys.dead_copy_bodies, key) == 0
  then
    redis.call('HSET', tx.keys.dead_copy_bodies, key, encode(tx, message))
  end
end

-- Returns a DeadCopy. If the dead letter's record has been lost, the death is still reported.
---@param tx Transaction
---@param key string
---@return string
function dead_copies.read(tx, key)
  local id = DeathKey.id(key)
  return redis.call('HGET', tx.keys.dead_copy_bodies, key) or encode(tx, messages.load(tx, id) or record.blank(id))
end

return dead_copies
