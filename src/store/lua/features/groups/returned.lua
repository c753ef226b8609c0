-- The messages of a group that have come back from a lease. In an ordered group they go before all others.
--
-- The first of them by sequence number is in the group's state. There are more only if they were claimed while
-- the queue was not ordered. Each of those has a second entry in `group-order`, which is a ReturnedPlace.
local write_buffer = require('core.write_buffer')
local order = require('features.groups.order')
local returned = {}

---@param place string
---@return number
local function sequence_of(place)
  return Member.sequence(place, GroupPlace.MEMBER_AT)
end

---@param group Group
---@param place string
---@return string
local function second_entry(group, place)
  local entry = { level = Level.RETURNED, sequence = sequence_of(place), place = place }
  return order.entry(group, ReturnedPlace.encode(entry))
end

-- Moves the next of them into the group's state, if there is room. While a delivery of an ordered group runs,
-- the room is kept for that message.
---@param tx Transaction
---@param group Group
function returned.refill(tx, group)
  if group.returned == '' and (not group.ordered or group.running == 0) then
    local entries = order.read(tx, group, Level.RETURNED, 2)
    group.has_more_returned = entries[2] ~= nil
    if entries[1] then
      write_buffer.remove(tx, tx.keys.group_order, entries[1])
      group.returned = ReturnedPlace.place(entries[1], order.place_at(group))
    end
  end
end

---@param tx Transaction
---@param group Group
---@param place string
function returned.add(tx, group, place)
  if group.has_more_returned and not group.ordered then
    returned.refill(tx, group)
  end
  if group.returned == '' or sequence_of(place) < sequence_of(group.returned) then
    place, group.returned = group.returned, place
  end
  if place ~= '' then
    write_buffer.add(tx, tx.keys.group_order, '0', second_entry(group, place))
    group.has_more_returned = true
  end
end

---@param tx Transaction
---@param group Group
---@param place string
---@return boolean
function returned.contains(tx, group, place)
  local second = group.has_more_returned and redis.call('ZSCORE', tx.keys.group_order, second_entry(group, place))
  return (place == group.returned or second) and true or false
end

-- Forgets an entry of the group's order, if it is one of them.
---@param tx Transaction
---@param group Group
---@param entry string
function returned.remove(tx, group, entry)
  local place = string.sub(entry, order.place_at(group))
  if place == group.returned then
    group.returned = ''
  elseif group.has_more_returned then
    write_buffer.remove(tx, tx.keys.group_order, second_entry(group, place))
  end
end

return returned
