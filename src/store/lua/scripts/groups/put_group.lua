-- Sets or removes a group's override and its push endpoint.
local cache = require('features.groups.cache')
local limits = require('features.groups.limits')
local endpoints = require('features.push.endpoints')
local group_settings = require('operations.group_settings')
local group_view = require('operations.group_view')

---@param tx Transaction
---@param args PutGroup
---@return PutGroupReply
return function(tx, args)
  local old, is_setting_endpoint = endpoints.settings(tx, args.name), (args.endpoint or '') ~= ''
  if is_setting_endpoint and not tx.settings.push_concurrency then
    return { refusal = GroupRefusal.NO_PUSH }
  elseif tx.settings.ordered and limits.breaks_order(args.overrides) then
    return { refusal = GroupRefusal.ORDERED }
  elseif is_setting_endpoint and old ~= args.old_endpoint then
    return { refusal = GroupRefusal.CHANGED }
  end
  local group, settings = cache.edit(tx, args.name), args.endpoint or old
  if settings ~= old then
    group_settings.replace_endpoint(tx, group, settings, args.approved_by)
  end
  local overrides = group.paused and args.overrides_if_paused or args.overrides
  if args.resumes or overrides ~= group.overrides then
    endpoints.end_pause(tx, args.name)
  end
  group_settings.set_override(tx, group, overrides)
  cache.save(tx)
  return { view = group_view.of(tx, group) }
end
