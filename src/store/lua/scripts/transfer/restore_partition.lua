-- Stores a partition's totals and other single values, once it has all its messages.
local lost_claims = require('core.lost_claims')
local partition = require('core.partition')
local endpoints = require('features.push.endpoints')

---@param tx Transaction
---@param args RestorePartition
return function(tx, args)
  for i = 1, #args.fields, 2 do
    partition.set(tx, args.fields[i], args.fields[i + 1])
  end
  partition.set_sequence(tx, math.max(tx.sequence, args.sequence))
  lost_claims.restore(tx, args.are_claims_lost)
  if args.health and tx.settings.push_concurrency then
    endpoints.restore_health(tx, endpoints.QUEUE, args.health)
  end
end
