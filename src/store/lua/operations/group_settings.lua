-- Changes a group's override and its push endpoint.
local partition = require('core.partition')
local endpoint_health = require('features.endpoint_health')
local failures = require('features.groups.failures')
local limits = require('features.groups.limits')
local turns = require('features.groups.turns')
local index = require('features.index')
local endpoints = require('features.push.endpoints')
local group_settings = {}

---@param tx Transaction
---@param overrides string
---@param amount number
local function count(tx, overrides, amount)
  partition.count(tx, Meta.LIMITED_GROUPS, limits.is_limiting(overrides) and amount or 0)
  partition.count(tx, Meta.UNORDERED_GROUPS, limits.breaks_order(overrides) and amount or 0)
end

-- Settings of '' remove the endpoint. The caller then calls `set_override`.
---@param tx Transaction
---@param group Group
---@param settings string
---@param approved_by string?
function group_settings.replace_endpoint(tx, group, settings, approved_by)
  partition.count(tx, Meta.ENDPOINTS, (settings ~= '' and 1 or 0) - (group.endpoint and 1 or 0))
  endpoints.replace(tx, group.name, settings)
  failures.remove(tx, group.name)
  turns.leave(tx, group)
  group.endpoint = settings ~= '' and endpoint_health.new(tx.now)
  if group.endpoint and approved_by then
    endpoint_health.approve(group.endpoint, approved_by)
  end
end

---@param tx Transaction
---@param group Group
---@param overrides string
function group_settings.set_override(tx, group, overrides)
  count(tx, group.overrides, -1)
  count(tx, overrides, 1)
  group.overrides = overrides
  limits.apply(tx, group)
  group.next_claim_at = math.min(group.next_claim_at, math.ceil(tx.now + group.interval))
  index.mark_group(tx, group.name, overrides ~= '' or group.endpoint ~= false)
end

return group_settings
