-- Reads groups in order of name.
--
-- Work: 256 groups.
local messages = require('core.messages')
local write_buffer = require('core.write_buffer')
local cache = require('features.groups.cache')
local index = require('features.index')
local endpoints = require('features.push.endpoints')
local group_view = require('operations.group_view')

---@param tx Transaction
---@param args ListGroups
---@return string[]
local function blocked_names(tx, args)
  local from = args.after == '' and '[' .. args.prefix or '(' .. args.after .. '/'
  local names = write_buffer.range(tx, tx.keys.blocked_groups, from, '(' .. args.prefix .. '\255', args.limit)
  for i, name in ipairs(names) do
    names[i] = string.sub(name, 1, -2)
  end
  return names
end

-- A group that has nothing is in the index only if a damaged record has left an entry there.
---@param tx Transaction
---@param name string
local function check_index(tx, name)
  for _, entry in ipairs((index.read(tx, index.group_prefix(name), '', Limit.NEVER, 1))) do
    index.confirm(tx, entry, messages.find(tx, entry.id))
  end
end

---@param tx Transaction
---@param args ListGroups
---@return GroupListing
return function(tx, args)
  if not tx.uses.groups then
    return {}
  end
  cache.save(tx)
  local are_listed = args.blocked_only and not group_view.next_probe(tx, endpoints.QUEUE)
  local names = are_listed and blocked_names(tx, args) or index.groups(tx, args.prefix, args.after, args.limit)
  cache.preload(tx, names)
  local found = {}
  for _, name in ipairs(names) do
    local group = cache.get(tx, name)
    if cache.is_empty(group) then
      check_index(tx, name)
    else
      local view = group_view.of(tx, group)
      found[#found + 1] = (view.block or not args.blocked_only) and view or nil
    end
  end
  return { groups = found, last = names[args.limit] }
end
