-- Reads and removes a message's payload, whether or not it is stored in the message's record.
local record = require('core.record')

local payloads = {}

---@param tx Transaction
---@param message Message
---@return string
function payloads.read(tx, message)
  return (message.external or message.damaged) and redis.call('HGET', tx.keys.bodies, message.id)
    or record.payload(message)
end

-- Returns the size of a payload that is outside its record, which is 0 if it is missing.
---@param tx Transaction
---@param message Message
---@return number
function payloads.external_size(tx, message)
  return redis.call('HSTRLEN', tx.keys.bodies, message.id)
end

-- Removes whatever is stored outside the record.
---@param tx Transaction
---@param message Message
function payloads.remove(tx, message)
  if message.external or message.damaged then
    redis.call('HDEL', tx.keys.bodies, message.id)
  end
end

return payloads
