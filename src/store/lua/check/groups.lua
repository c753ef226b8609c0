-- Every group's counts and turns agree with its messages, and nothing is left of a group that has gone.
local index = require('features.index')
local cache = require('features.groups.cache')
local limits = require('features.groups.limits')
local order = require('features.groups.order')
local state = require('features.groups.state')
local turns = require('features.groups.turns')
local window_lists = require('features.groups.window_lists')
local messages = require('check.messages')
local report = require('check.report')
local groups = {}

---@param key string
---@param prefix string
---@return number
local function count_from(key, prefix)
  local following = string.sub(prefix, 1, -2) .. string.char(string.byte(prefix, -1) + 1)
  return redis.call('ZLEXCOUNT', key, '[' .. prefix, '(' .. following)
end

---@param tx Transaction
---@param check Check
---@param group Group
local function check_levels(tx, check, group)
  local name, waiting, has_turn = group.name, count_from(tx.keys.group_order, group.name .. '/'), false
  waiting = waiting - count_from(tx.keys.group_order, name .. '/' .. string.char(Level.RETURNED))
  local actual = state.decode(tx, name, false)
  for number = 1, Level.LAST do
    state.level(actual, number).is_stale = true
  end
  order.refresh(tx, actual)
  for number, set in ipairs(turns.sets(tx, group.endpoint)) do
    local level = state.level(group, number)
    waiting = waiting + count_from(tx.keys.window_order, window_lists.start(name, number) .. ListEntry.MESSAGE)
    report.expect(check, level.due == state.level(actual, number).due, name, 'has a wrong first due time')
    report.expect(check, level.turn == (report.score(set, name) or 0), name, 'has lost its turn, or has another')
    has_turn = has_turn or level.turn > 0
  end
  report.expect(check, waiting == group.waiting, name, 'miscounts its waiting messages')
  local is_free = waiting > 0 and group.running == 0 and not group.paused
  report.expect(check, has_turn or not is_free, name, 'has waiting messages that would never be served')
end

---@param tx Transaction
---@param check Check
---@param name string
---@param bytes string
function groups.group(tx, check, name, bytes)
  local keys, group = tx.keys, cache.get(tx, name)
  if not report.expect(check, GroupState.try_decode(bytes), name, 'cannot be read') then
    return
  end
  check_levels(tx, check, group)
  local is_listed = report.score(keys.blocked_groups, name .. '/') ~= nil
  report.expect(check, is_listed == (group.blocked ~= Blocked.NO), name, 'is wrongly listed as blocked, or is not')
  local has_first = group.returned == '' or report.score(keys.group_order, order.entry(group, group.returned))
  report.expect(check, has_first, name, 'waits for a first message that has gone')
  local is_needed = not cache.is_empty(group) or report.score(keys.group_deadlines, name)
  report.expect(check, is_needed, name, 'is empty, and would never be removed')
  local is_marked = group.overrides == '' and not group.endpoint or report.score(keys.index, index.group_prefix(name))
  report.expect(check, is_marked, name, 'has an override, and is not listed')
  local has_settings = name ~= '' and report.has_field(keys.endpoints, name)
  report.expect(check, has_settings == (group.endpoint ~= false), name, 'has only half of a push endpoint')
  report.balance(check, 'running deliveries of each group', -group.running, name)
  report.balance(check, 'dead letters of each group', -group.dead, name)
  report.balance(check, 'overrides that limit concurrency', limits.is_limiting(group.overrides) and 1 or 0)
  report.balance(check, 'overrides that break order', limits.breaks_order(group.overrides) and 1 or 0)
  report.balance(check, 'endpoints of groups', group.endpoint and 1 or 0)
end

-- Checks that a member of a group's order or of a window's list stands for a waiting message like `expected`.
---@param tx Transaction
---@param check Check
---@param name string
---@param expected GroupPlace
---@param window? string
function groups.expect_waiting(tx, check, name, expected, window)
  local message = messages.of_member(tx, expected.member)
  local is_right = message and (message.group or '') == name and (message.level or Level.NORMAL) == expected.level
    and (message.window and message.window.id) == window
    and report.score(tx.keys.grouped_due, expected.member) == expected.due
  report.expect(check, is_right, Member.id(expected.member), 'is no waiting message of this group')
  report.expect(check, report.has_field(tx.keys.groups, name), name, 'has waiting messages, and no state')
end

---@param tx Transaction
---@param check Check
---@param entry string
function groups.order_entry(tx, check, entry)
  local name = string.match(entry, '^[^/]*')
  local at = #name + 2
  if GroupPlace.level(entry, at) == Level.RETURNED then
    report.expect(check, cache.get(tx, name).has_more_returned, name, 'does not know of a message that has returned')
    at = at + ReturnedPlace.PLACE_AT - 1
  end
  groups.expect_waiting(tx, check, name, (GroupPlace.decode(entry, at)))
end

-- Returns the check of one level's set of turns.
---@param level number
---@param with_endpoint boolean
---@return EntryCheck
function groups.turn(level, with_endpoint)
  return function(tx, check, name, turn)
    local group = cache.get(tx, name)
    local is_right = (group.endpoint ~= false) == with_endpoint and turn > 0
      and state.level(group, level).turn == turn
    report.expect(check, is_right, name, 'does not know of this turn')
  end
end

---@param tx Transaction
---@param check Check
---@param member string
function groups.blocked(tx, check, member)
  local name = string.sub(member, 1, -2)
  report.expect(check, cache.get(tx, name).blocked ~= Blocked.NO, name, 'is not blocked')
end

---@param tx Transaction
---@param check Check
---@param name string
---@param time number
function groups.deadline(tx, check, name, time)
  report.expect(check, tx.next_deadline <= time, name, 'would be looked at late')
end

---@param tx Transaction
---@param check Check
---@param name string
function groups.failure(tx, check, name)
  local is_whole = report.score(tx.keys.failing_groups, name) and report.has_field(tx.keys.group_failures, name)
  report.expect(check, is_whole and not cache.is_empty(cache.get(tx, name)), name, 'is wrongly listed as failing')
end

---@param tx Transaction
---@param check Check
---@param field string
function groups.endpoint(tx, check, field)
  local name = string.match(field, '^[^/]*')
  local exists = name == '' and tx.settings.push_concurrency or name ~= '' and cache.get(tx, name).endpoint
  report.expect(check, exists and report.has_field(tx.keys.endpoints, name), name, 'has no push endpoint')
end

return groups
