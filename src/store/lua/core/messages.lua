-- Finds and stores single messages.
--
-- A message's state is not stored. It is held if its record says so, scheduled if it is in the waiting
-- set, dead if its member is in `dead`, and otherwise leased. One in a damaged page counts as dead.
local partition = require('core.partition')
local record = require('core.record')
local waiting = require('core.waiting')
local endings = require('core.endings')
local lost_claims = require('core.lost_claims')
local messages = {}

---@class Message
---@field died? number When it became a dead letter, if `find` has found it to be one.

-- Returns the message stored under `id`, with its progress. Pass its record as `bytes`, or false if it has
-- none, if that has already been read.
---@param tx Transaction
---@param id string
---@param bytes? string|false
---@return Message?
function messages.load(tx, id, bytes)
  if bytes == nil then
    bytes = redis.call('HGET', tx.keys.records, id)
  end
  if bytes then
    return record.decode(id, bytes, redis.call('HGET', tx.keys.progress, id))
  end
  return tx.hooks.find_packed(tx, id)
end

-- Drops a waiting message if it is past its expiry, and says whether it did.
---@param tx Transaction
---@param message Message
---@return boolean
function messages.expire(tx, message)
  if not message.expires or message.expires > tx.now then
    return false
  end
  endings.finish(tx, { message }, endings.EXPIRED)
  return true
end

-- Like `load`, but also works out the state. A message that is past its expiry or keep_dead is
-- deleted, and is not returned.
---@param tx Transaction
---@param id string
---@param bytes? string|false
---@return Message?
function messages.find(tx, id, bytes)
  local message = messages.load(tx, id, bytes)
  if not message then
    return nil
  elseif message.hold or waiting.contains(tx, message) then
    message.state = message.hold and State.HELD or State.SCHEDULED
    -- Redis may have lost the Resume of a held message together with the claim.
    message.seen = message.seen or lost_claims.may_include(tx, message.due, message.created)
    return (message.hold or not messages.expire(tx, message)) and message or nil
  elseif message.in_damaged_page then
    message.state = State.DEAD
    return message
  end
  local died, keep_dead = tonumber(redis.call('ZSCORE', tx.keys.dead, message.member)), tx.settings.keep_dead
  message.died = died
  message.state, message.seen = (died or message.damaged) and State.DEAD or State.LEASED, true
  if died and keep_dead and died + keep_dead <= tx.now then
    endings.finish(tx, { message }, endings.PAST_KEEP_DEAD)
    return nil
  end
  return message
end

---@param tx Transaction
---@param expires number?
---@param member string
function messages.watch_expiry(tx, expires, member)
  if expires then
    redis.call('ZADD', tx.keys.expiry, int(expires), member)
    partition.note_deadline(tx, expires)
  end
end

---@param tx Transaction
---@param message Message
function messages.save_progress(tx, message)
  message.progress = Progress.encode(message)
  redis.call('HSET', tx.keys.progress, message.id, message.progress)
end

-- Returns the record to store for a message. One that comes from a page has even a large payload in its
-- record, so this moves that out.
---@param tx Transaction
---@param message Message
---@return string
function messages.encode(tx, message)
  if not message.external and #message.bytes - message.payload_at >= record.MAX_INLINE_BYTES then
    redis.call('HSET', tx.keys.bodies, message.id, record.payload(message))
    message.external, message.payload_at = true, #message.bytes + 1
  end
  return record.encode(message, record.payload(message))
end

---@param tx Transaction
---@param message Message
function messages.save_record(tx, message)
  redis.call('HSET', tx.keys.records, message.id, messages.encode(tx, message))
end

-- Stores a changed message as scheduled. The caller has removed it from its sorted set.
---@param tx Transaction
---@param message Message
---@param stays_first? boolean It stays first in its ordered group.
function messages.put_back(tx, message, stays_first)
  messages.save_record(tx, message)
  if message.progress then
    messages.save_progress(tx, message)
  end
  messages.watch_expiry(tx, message.expires, message.member)
  waiting.add(tx, message, stays_first)
end

-- Like `put_back`, for the time `requested`, from which its expiry is counted again. It is not due
-- before `opening`, if that is given.
---@param tx Transaction
---@param message Message
---@param requested number
---@param opening? number
---@param stays_first? boolean
function messages.restart(tx, message, requested, opening, stays_first)
  message.due = math.max(requested, tx.now, opening or 0)
  message.expires = message.expires and requested + message.expire_after
  messages.put_back(tx, message, stays_first)
end

return messages
