-- Reads the groups whose deliveries are failing.
--
-- Work: 256 groups.
local cache = require('features.groups.cache')
local failures = require('features.groups.failures')
local group_view = require('operations.group_view')

---@param tx Transaction
---@param args ListFailingGroups
---@return GroupView[]
return function(tx, args)
  local names, views = tx.uses.groups and failures.names(tx, args.skipped, Limit.ITEMS) or {}, {}
  cache.preload(tx, names)
  for i, name in ipairs(names) do
    views[i] = group_view.of(tx, cache.get(tx, name))
  end
  return views
end
