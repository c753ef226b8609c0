-- Reads the next recurring schedules by name.
--
-- Work: 256 schedules, and 1 MiB or one schedule.
local recurring = require('features.recurring')

---@param tx Transaction
---@param args ReadSchedules
---@return ScheduleRead[]
return function(tx, args)
  local keys, found, bytes = tx.keys, {}, 0
  local names = redis.call('ZRANGE', keys.recurring_names, '(' .. args.after, '+', 'BYLEX', 'LIMIT', '0', '256')
  for i, name in ipairs(names) do
    local view = recurring.view(tx, name)
    found[i] = {
      name = name, entry = view.entry or '', payload = redis.call('HGET', keys.recurring_bodies, name) or '',
      tick = view.tick, earlier = redis.call('HGET', keys.meta, Meta.EARLIER .. name),
    }
    bytes = bytes + #found[i].payload
    if bytes >= 2 ^ 20 then
      break
    end
  end
  return found
end
