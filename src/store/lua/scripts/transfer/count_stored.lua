-- Counts what a partition has of each thing that a backup carries.
local lost_claims = require('core.lost_claims')
local stored = require('operations.stored')

---@param tx Transaction
---@param prefix string
---@return boolean
local function index_has(tx, prefix)
  return redis.call('ZLEXCOUNT', tx.keys.index, '[' .. prefix, '(' .. prefix .. '\255') > 0
end

---@param tx Transaction
---@return StoredCounts
return function(tx)
  local keys = tx.keys
  return {
    features = tx.features, messages = stored.count(tx), ended = redis.call('HLEN', keys.done),
    histories = redis.call('HLEN', keys.history), schedules = redis.call('HLEN', keys.recurring),
    damaged_pages = redis.call('ZCARD', keys.damaged_pages),
    has_groups = index_has(tx, IndexPrefix.GROUP) or index_has(tx, IndexPrefix.DONE .. IndexPrefix.GROUP),
    claims_lost_until = lost_claims.possible_until(tx),
  }
end
