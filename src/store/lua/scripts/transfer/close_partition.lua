-- Closes a partition to claims or to servers, or opens it again. It need not have been set up.
local wakeups = require('core.wakeups')

---@param tx Transaction
---@param args ClosePartition
---@return number
return function(tx, args)
  if args.closure then
    redis.call('HSET', tx.keys.meta, Meta.CLOSED, args.closure)
  elseif redis.call('HDEL', tx.keys.meta, Meta.CLOSED) == 1 then
    wakeups.publish(tx, Notice.SETTINGS, tx.now)
  end
  return redis.call('ZCOUNT', tx.keys.lease_ends, '(' .. int(tx.now), '+inf')
end
