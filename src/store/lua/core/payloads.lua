-- Reads and removes a message's payload. A small one is in the message's record, and a large one in the hash
-- `bodies`. A feature may keep it in a PayloadStore of its own instead.
local record = require('core.record')

local payloads = {}

---@class PayloadStore
---@field read fun(tx: Transaction, message: Message): string
---@field remove fun(tx: Transaction, message: Message)

---@param tx Transaction
---@param message Message
---@return string
function payloads.read(tx, message)
  if not (message.external or message.damaged) then
    return record.payload(message)
  end
  local store = tx.hooks.payload_store(message)
  return store and store.read(tx, message) or redis.call('HGET', tx.keys.bodies, message.id) or record.payload(message)
end

-- Returns the size of a payload that is outside its record, which is 0 if it is missing.
---@param tx Transaction
---@param message Message
---@return number
function payloads.external_size(tx, message)
  local store = tx.hooks.payload_store(message)
  return store and #store.read(tx, message) or redis.call('HSTRLEN', tx.keys.bodies, message.id)
end

-- Removes whatever is stored outside the record.
---@param tx Transaction
---@param message Message
function payloads.remove(tx, message)
  local store = tx.hooks.payload_store(message)
  if store then
    store.remove(tx, message)
  elseif message.external or message.damaged then
    redis.call('HDEL', tx.keys.bodies, message.id)
  end
end

return payloads
