-- Purges or redrives the next messages that match a filter. It skips whatever was accepted, or became
-- a dead letter, after the operation began, so the operation ends however busy the queue is.
--
-- Work: 192 messages loaded, or 768 skipped, and 4 MiB of bodies freed.
local payloads = require('core.payloads')
local bulk_action = require('operations.bulk_action')
local filter = require('operations.filter')
local scan = require('operations.scan')

---@param tx Transaction
---@param args BulkByFilter
---@return BulkProgress
return function(tx, args)
  local count, bytes, state, is_full = 0, 0, args.filter.state, false
  -- The scores of these states are times that may lie ahead.
  local is_live = not filter.is_indexed(args.filter)
    and (state == State.SCHEDULED or state == State.LEASED or state == State.HELD)
  local reached = scan.each(tx, args.filter, is_live and Limit.NEVER or args.began, function(message)
    is_full = bulk_action.lacks_room(tx, args.options, message)
    if is_full then
      return true
    end
    -- Reschedule, Hold and Resume give a message a new sequence number, which must not save it from a Purge.
    local number = not args.options.redrive_over and message.accepted or message.sequence
    if math.max(number, message.ended or state == State.DEAD and message.died or 0) <= args.began then
      bytes = bytes + (message.external and payloads.external_size(tx, message) or 0)
      count = count + (bulk_action.apply(tx, args.options, message) and 1 or 0)
    end
    return bytes >= 4 * 2 ^ 20
  end)
  return { count = count, reached = reached, is_full = is_full }
end
