-- Makes an empty partition refuse new messages, until it is dropped or gets a newer definition.
local partition = require('core.partition')
local stored = require('operations.stored')

---@param tx Transaction
---@return boolean
return function(tx)
  if stored.count_with_copies(tx) > 0 or tx.uses.recurring and redis.call('EXISTS', tx.keys.recurring) == 1 then
    return false
  end
  partition.set(tx, Meta.SEALED, '1')
  return true
end
