-- Chooses which due messages a claim takes: higher levels first, and within a level one message of
-- each group in turn, as far as its limits allow.
--
-- A source is one level of one group. The messages without a group or a priority are one more source
-- at the normal level, and the meta hash has the time at which that was last served.
local context = require('context')
local partition = require('partition')
local attributes = require('attributes')
local limits = require('groups/limits')
local state = require('groups/state')
local order = require('groups/order')
local turns = require('groups/turns')
local cache = require('groups/cache')
local grouped = require('groups/waiting')
local push = partition.push and require('push/claims')
local now, sub, min, max, TURN = context.now, string.sub, math.min, math.max, state.TURN
local selection = {}

-- The latest `peek`: its members and the source of each, and by group how many more may be taken
-- and since when its rate limit has allowed a claim.
local members, sources, allowance, claimable_since
-- How many more may be taken that do not go to a group's own push endpoint.
local shared_allowance

local function first_allowance(group, level)
  local count = group.paused and 0 or group.concurrency - group.running
  if group.interval > 0 then
    local since = max(group.next_claim_at, group[level], now - limits.MAX_CATCH_UP)
    count, claimable_since[group] = min(count, math.floor((now - since) / group.interval) + 1), since
  end
  return count
end

-- A turn may be out of date after a change of settings. Marking its group as changed corrects it.
local function open_source(name, level)
  local group = cache.edit(name)
  if not group[TURN + level] then
    group[level], group[TURN + level], group.only_level = state.UNKNOWN, 0, false
    order.refresh(group)
  end
  if not group[level] or group.ordered and order.first(group) ~= level then
    return nil
  end
  allowance[group] = allowance[group] or first_allowance(group, level)
  local entries = group.ordered and group.returned ~= '' and { order.entry(group, group.returned) }
  return { group = group, level = level, entries = entries, read = 0, chosen = 0, popped = 0 }
end

local function ready_groups(level, limit)
  local names = shared_allowance > 0 and turns.ready(level, limit) or {}
  cache.preload(names)
  return push and push.add_ready_groups(names, level, limit) or names
end

local function open_level(level, limit, ungrouped, ungrouped_due)
  local names, opened = ready_groups(level, limit), {}
  local turn = level == attributes.NORMAL_LEVEL and #ungrouped > 0
    and max(ungrouped_due, tonumber(redis.call('HGET', context.keys.meta, 'ungrouped_served_at')) or 0)
  for i = 1, #names do
    local source = open_source(names[i], level)
    if source and turn and min(turn, now) <= source.group[TURN + level] then
      opened[#opened + 1], turn = { members = ungrouped, chosen = 0 }, false
    end
    opened[#opened + 1] = source
  end
  opened[#opened + 1] = turn and { members = ungrouped, chosen = 0 } or nil
  return opened
end

-- Returns a source's next member, if it has one that may be taken now. It reads about `share`
-- entries at a time, and always one more than it needs, which gives the next first due time.
local function next_member(source, share)
  local group, position = source.group, source.chosen + 1
  if not group then
    return source.members[position]
  elseif allowance[group] <= 0 then
    return nil
  elseif not source.entries or position == source.read then
    source.read = position + min(max(share, position), allowance[group])
    source.entries = order.read(group, source.level, source.read == 2 and '2' or context.int(source.read))
  end
  local entry = source.entries[position]
  if entry then
    local due, member_at = order.due(group, entry)
    if due <= now then
      allowance[group] = allowance[group] - 1
      return sub(entry, member_at)
    end
  end
end

-- Returns up to `limit` members in the order in which they are to be claimed, and takes none of them.
-- `ungrouped` has the due members of the other source, and `ungrouped_due` the first one's due time.
function selection.peek(limit, ungrouped, ungrouped_due)
  cache.save()
  shared_allowance = push and push.queue_allowance() or math.huge
  members, sources, allowance, claimable_since = {}, {}, {}, {}
  local count = 0
  for level = 1, attributes.LEVELS do
    local round = count < limit and open_level(level, limit - count, ungrouped, ungrouped_due) or {}
    while #round > 0 do
      local share, next_round = math.ceil((limit - count) / #round), {}
      for i = 1, #round do
        local source = round[i]
        local is_shared = not (source.group and source.group.endpoint)
        local has_room = count < limit and (shared_allowance > 0 or not is_shared)
        local member = has_room and next_member(source, share)
        if member then
          shared_allowance = is_shared and shared_allowance - 1 or shared_allowance
          count, source.chosen, next_round[#next_round + 1] = count + 1, source.chosen + 1, source
          members[count], sources[member] = member, source
        end
      end
      round = next_round
    end
  end
  return { unpack(members) }
end

-- Removes the first `count` members of the latest `peek` from their groups. Returns how many of them
-- came from `ungrouped`, which the caller removes.
function selection.pop(count)
  local ungrouped, ungrouped_served_at = 0, nil
  for i = 1, count do
    -- A microsecond for each keeps the order of this round for the next claim.
    local source, served_at = sources[members[i]], now - count + i
    local group = source.group
    if group then
      source.popped, group[state.SERVED + source.level] = source.popped + 1, served_at
      grouped.take_out(group, source.entries[source.popped], members[i])
      local following = source.entries[source.popped + 1]
      group[source.level] = source.read == 0 and state.UNKNOWN
        or following ~= nil and order.due(group, following)
    else
      ungrouped, ungrouped_served_at = ungrouped + 1, served_at
    end
  end
  if ungrouped_served_at then
    partition.set('ungrouped_served_at', context.int(ungrouped_served_at))
  end
  partition.set('last_group_claim', context.int(now))
  return ungrouped
end

-- Charges popped members to their groups' limits. Returns the group of each, or '' if it has none.
function selection.start_deliveries(delivered)
  local names = {}
  for i = 1, #delivered do
    local group = sources[delivered[i]].group
    names[i] = group and group.name or ''
    if names[i] ~= '' then
      group.running, group.last_id = group.running + 1, sub(delivered[i], 8)
      if group.interval > 0 then
        claimable_since[group] = claimable_since[group] + group.interval
        group.next_claim_at = math.ceil(claimable_since[group])
      end
    end
  end
  return names
end

-- Returns when a claim may next find a message of a group, or NEVER.
function selection.next_turn()
  cache.save()
  return turns.earliest()
end

return selection
