-- The messages of a partition, wherever they are stored.
local messages = require('core.messages')
local done = require('core.done')
local dead_copies = require('features.dead_copies')
local packed = require('features.packing.lookup')
local page_totals = require('features.packing.totals')
local stored = {}

-- A script calls this before it changes anything, with the ids that it may end or rewrite. If this returns
-- false, some are packed, and the script must return at once. It is then called again with their records.
---@param tx Transaction
---@param ids string[]
---@param with_payloads? boolean
---@return boolean
function stored.prepare(tx, ids, with_payloads)
  return not tx.uses.packing or packed.prepare(tx, ids, with_payloads) ~= nil
end

-- Returns the message with this id, or what keep_done remembers of it. With `accepted`, it must have been
-- accepted with that sequence number.
---@param tx Transaction
---@param id string
---@param accepted? number
---@return Message?
function stored.find(tx, id, accepted)
  local message = messages.find(tx, id) or done.find(tx, id)
  return message and (not accepted or (message.accepted or message.sequence) == accepted) and message or nil
end

-- Returns how many messages the partition holds, in every state but done and cancelled.
---@param tx Transaction
---@return number
function stored.count(tx)
  return redis.call('HLEN', tx.keys.records) + (tx.uses.packing and page_totals.get(tx).messages or 0)
end

-- Like `count`, with the copies of dead letters that are waiting.
---@param tx Transaction
---@return number
function stored.count_with_copies(tx)
  return stored.count(tx) + (tx.uses.dead_copies and dead_copies.count(tx) or 0)
end

-- Returns how many more messages its capacity allows.
---@param tx Transaction
---@return number
function stored.room(tx)
  return tx.settings.capacity and tx.settings.capacity - stored.count_with_copies(tx) or math.huge
end

return stored
