-- A shorter way to claim from and to free the usual groups of an ordered queue. It drains them about 1.5 times as fast.
--
-- A group is simple if it has no override, rate limit, endpoint or retry, and only messages of the normal priority.
-- The rest of this folder gives the same results for such a group, but makes several tables for each message.
local partition = require('core.partition')
local sorted_sets = require('core.sorted_sets')
local write_buffer = require('core.write_buffer')
local order = require('features.groups.order')
local simple = {}

-- The first message of each of some groups, and what to store if they are claimed.
---@class Round
---@field names string[]
---@field members string[]
---@field ids string[]
---@field entries string[] The messages' entries in the order.
---@field states string[] Pairs of a name and a new state.
---@field blocked string[] Pairs of a score and a member, for the groups that have more messages.

---@param tx Transaction
---@return boolean
function simple.applies(tx)
  local settings = tx.settings
  return settings.ordered and tx.uses.groups
    and not (settings.group_interval or settings.push_concurrency or order.has_lists(tx)) or false
end

-- Reads a state into `group` and `level`, and returns whether it is simple. `level.due` is NEVER if nothing waits.
---@param group GroupState
---@param level GroupLevel
---@param bytes string
---@return boolean
local function read(group, level, bytes)
  local at = GroupState.read(group, bytes)
  if at > #bytes then
    level.level, level.due, level.turn = Level.NORMAL, Limit.NEVER, 0
  elseif GroupLevel.read(level, bytes, at) <= #bytes then
    return false
  end
  return level.level == Level.NORMAL and group.overrides == '' and group.returned == '' and group.health == ''
    and group.next_claim_at == 0
end

---@param tx Transaction
---@param names string[]
---@return Round?
local function plan(tx, names)
  local key, now, count, group, level = tx.keys.group_order, tx.now, #names, {}, {}
  local from, to = '/' .. string.char(Level.NORMAL), '/' .. string.char(Level.NORMAL + 1)
  local stored = redis.call('HMGET', tx.keys.groups, unpack(names))
  local members, ids, entries, states, blocked, size = {}, {}, {}, {}, {}, 0
  for i = 1, count do
    local name = names[i]
    if name == '' or not read(group, level, stored[i]) or group.running > 0 or group.blocked ~= Blocked.NO then
      return nil
    end
    local found = redis.call('ZRANGE', key, '[' .. name .. from, '(' .. name .. to, 'BYLEX', 'LIMIT', '0', '2')
    local first, second, at = found[1], found[2], #name + 2
    if not first or GroupPlace.due(first, at) > now then
      return nil
    end
    local member = GroupPlace.member(first, at)
    local id = Member.id(member)
    local state = GroupState.encode({
      blocked = second and Blocked.YES or Blocked.NO, waiting = second and math.max(group.waiting - 1, 1) or 0,
      running = 1, dead = group.dead, next_claim_at = 0, overrides = '', returned = '', last_id = id, health = '',
    })
    if second then
      local due = GroupPlace.due(second, at)
      state = state .. GroupLevel.encode({ level = Level.NORMAL, due = due, turn = 0, served_at = now - count + i })
      blocked[size + 1], blocked[size + 2], size = '0', name .. '/', size + 2
    end
    members[i], ids[i], entries[i], states[2 * i - 1], states[2 * i] = member, id, first, name, state
  end
  return { names = names, members = members, ids = ids, entries = entries, states = states, blocked = blocked }
end

-- Returns what `selection.peek` would choose, or nil unless all of that is from simple groups. It changes nothing.
---@param tx Transaction
---@param limit number
---@return Round?
function simple.peek(tx, limit)
  if tx.groups or sorted_sets.first_score(tx.keys.due) <= tx.now then
    return nil
  end
  for level, set in ipairs(tx.keys.turns) do
    if level ~= Level.NORMAL and sorted_sets.first_score(set) <= tx.now then
      return nil
    end
  end
  local names = sorted_sets.scored_until(tx.keys.turns[Level.NORMAL], tx.now, limit)
  -- A state that is missing or damaged makes it fail, and is left to the code that repairs those.
  local ok, round = pcall(plan, tx, names)
  return #names > 0 and ok and round or nil
end

---@param tx Transaction
---@param round Round
function simple.claim(tx, round)
  local keys = tx.keys
  redis.call('ZREM', keys.turns[Level.NORMAL], unpack(round.names))
  redis.call('ZREM', keys.group_order, unpack(round.entries))
  redis.call('ZREM', keys.grouped_due, unpack(round.members))
  redis.call('HSET', keys.groups, unpack(round.states))
  if #round.blocked > 0 then
    redis.call('ZADD', keys.blocked_groups, unpack(round.blocked))
  end
  partition.set(tx, Meta.LAST_GROUP_CLAIM, tx.now)
end

-- Ends the one delivery of each simple group that this script has not loaded. Returns the other names.
---@param tx Transaction
---@param names string[]
---@param all GroupCache
---@return string[]
function simple.free(tx, names, all)
  local keys, set, group, level = tx.keys, tx.keys.turns[Level.NORMAL], {}, {}
  local stored = redis.call('HMGET', keys.groups, unpack(names))
  local others, states, size, deleted, earliest = {}, {}, 0, {}, Limit.NEVER
  for i = 1, #names do
    local name = names[i]
    local ok, is_simple = pcall(read, group, level, stored[i])
    if not (ok and is_simple) or all.loaded[name] or group.running ~= 1 or level.turn ~= 0 then
      others[#others + 1] = name
    elseif level.due < Limit.NEVER and group.blocked == Blocked.YES then
      level.served_at = math.min(level.served_at, tx.now)
      level.turn = math.max(level.due, level.served_at, 1)
      group.blocked, group.running, group.last_id = Blocked.NO, 0, ''
      write_buffer.add(tx, set, int(level.turn), name)
      write_buffer.remove(tx, keys.blocked_groups, name .. '/')
      states[size + 1], states[size + 2], size = name, GroupState.encode(group) .. GroupLevel.encode(level), size + 2
      earliest = math.min(earliest, level.turn)
    elseif level.due == Limit.NEVER and group.blocked == Blocked.NO and group.dead == 0 then
      deleted[#deleted + 1], all.emptied[#all.emptied + 1] = name, name
    else
      others[#others + 1] = name
    end
  end
  if size > 0 then
    redis.call('HSET', keys.groups, unpack(states))
    all.new_turns[set] = math.min(earliest, all.new_turns[set] or earliest)
  end
  if #deleted > 0 then
    redis.call('HDEL', keys.groups, unpack(deleted))
  end
  return others
end

return simple
