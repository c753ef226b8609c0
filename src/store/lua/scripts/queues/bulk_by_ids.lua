-- Purges or redrives messages by id.
--
-- Work: 256 messages.
local done = require('core.done')
local messages = require('core.messages')
local bulk_action = require('operations.bulk_action')
local stored = require('operations.stored')

---@param tx Transaction
---@param args BulkByIds
---@return SkippedIds?
return function(tx, args)
  if not stored.prepare(tx, args.ids) then
    return nil
  end
  local found, is_affected, skipped = {}, {}, {}
  for _, id in ipairs(args.ids) do
    local message = (args.are_done and done or messages).find(tx, id)
    found[#found + 1] = message and (message.state == State.DONE) == (args.are_done or false) and message or nil
  end
  if args.are_done then
    table.sort(found, function(a, b) return (a.first_done or a.ended) < (b.first_done or b.ended) end)
  end
  for _, message in ipairs(found) do
    if bulk_action.lacks_room(tx, args.options, message) then
      return { is_full = true }
    end
    is_affected[message.id] = bulk_action.apply(tx, args.options, message)
  end
  for i, id in ipairs(args.ids) do
    skipped[#skipped + 1] = not is_affected[id] and i or nil
  end
  return { skipped = skipped }
end
