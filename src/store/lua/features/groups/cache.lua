-- Loads each group's state once for a script, and saves those that have changed.
--
-- A group that has no messages, deliveries or override has no state, except that it is kept until
-- its rate limit allows another claim. `blocked-groups` has the groups that were blocked when last
-- saved, each followed by a slash. `group-deadlines` says when maintenance must save a group again,
-- because it can then be deleted or its block has ended.
local partition = require('core.partition')
local write_buffer = require('core.write_buffer')
local limits = require('features.groups.limits')
local order = require('features.groups.order')
local returned = require('features.groups.returned')
local simple = require('features.groups.simple')
local state = require('features.groups.state')
local turns = require('features.groups.turns')
local cache = {}
-- A claim usually saves a group as soon as its block ends, so maintenance waits this long for one.
local GRACE = 1e6

---@class GroupCache
---@field loaded table<string, Group>
---@field changed table<string, Group>
---@field ended string[] The group of each delivery that has ended since the last `save`.
---@field emptied string[] The groups that have been saved with no messages or deliveries.
---@field new_turns table<string, number> For each set, the earliest turn that was added or brought forward.

---@class Transaction
---@field groups? GroupCache

---@param tx Transaction
---@return GroupCache
local function groups(tx)
  tx.groups = tx.groups or { loaded = {}, changed = {}, ended = {}, emptied = {}, new_turns = {} }
  return tx.groups
end

-- Reads the states of up to some hundred groups with one command.
---@param tx Transaction
---@param names string[]
function cache.preload(tx, names)
  if #names > 0 then
    local loaded = groups(tx).loaded
    for i, bytes in ipairs(redis.call('HMGET', tx.keys.groups, unpack(names))) do
      local name = names[i]
      loaded[name] = loaded[name] or state.decode(tx, name, bytes)
    end
  end
end

---@param tx Transaction
---@param name string
---@return Group
function cache.get(tx, name)
  local loaded = (tx.groups or groups(tx)).loaded
  loaded[name] = loaded[name] or state.decode(tx, name, redis.call('HGET', tx.keys.groups, name))
  return loaded[name]
end

-- Returns a group that the caller is about to change.
---@param tx Transaction
---@param name string
---@return Group
function cache.edit(tx, name)
  local all = tx.groups or groups(tx)
  local group = all.loaded[name] or cache.get(tx, name)
  all.changed[name] = group
  return group
end

-- Frees the slot of one delivery, at the next `save`.
---@param tx Transaction
---@param name string
function cache.end_delivery(tx, name)
  local ended = (tx.groups or groups(tx)).ended
  ended[#ended + 1] = name
end

---@param tx Transaction
---@param names string[]
local function free_slots(tx, names)
  cache.preload(tx, names)
  for i = 1, #names do
    local group = cache.edit(tx, names[i])
    if group.running > 1 then
      group.running = group.running - 1
    else
      group.running, group.last_id = 0, ''
    end
  end
end

---@param tx Transaction
---@param group Group
---@param time number
local function save_again_at(tx, group, time)
  write_buffer.add(tx, tx.keys.group_deadlines, int(time), group.name)
  partition.note_deadline(tx, time)
end

---@param tx Transaction
---@param group Group
local function update_blocked(tx, group)
  local block = limits.block(tx, group)
  if block and group.blocked == Blocked.NO then
    write_buffer.add(tx, tx.keys.blocked_groups, '0', group.name .. '/')
  elseif not block and group.blocked ~= Blocked.NO then
    write_buffer.remove(tx, tx.keys.blocked_groups, group.name .. '/')
  end
  if block and block.ends then
    save_again_at(tx, group, block.ends + GRACE)
  elseif group.blocked == Blocked.FOR_A_TIME then
    write_buffer.remove(tx, tx.keys.group_deadlines, group.name)
  end
  group.blocked = block and (block.ends and Blocked.FOR_A_TIME or Blocked.YES) or Blocked.NO
end

-- Returns whether a group has no messages, deliveries, override or endpoint.
---@param group Group
---@return boolean
function cache.is_empty(group)
  return group.waiting + group.running + group.dead == 0 and group.overrides == '' and not group.endpoint
end

-- Returns whether an empty group must stay until its rate limit allows another claim.
---@param tx Transaction
---@param group Group
---@return boolean
local function keep_for_rate_limit(tx, group)
  local keep_until = group.next_claim_at + limits.MAX_CATCH_UP
  if group.interval == 0 or keep_until <= tx.now then
    return false
  end
  save_again_at(tx, group, keep_until)
  return true
end

-- Stores the changed groups and updates their turns. Call it before reading turns or `running`.
---@param tx Transaction
function cache.save(tx)
  local all, stored, size, deleted = groups(tx), {}, 0, {}
  free_slots(tx, #all.ended > 0 and simple.applies(tx) and simple.free(tx, all.ended, all) or all.ended)
  for name, group in pairs(all.changed) do
    if group.has_more_returned then
      returned.refill(tx, group)
    end
    order.refresh(tx, group)
    -- The order decides whether anything waits, in case damage has made the count wrong.
    group.waiting = limits.next_due(group) == Limit.NEVER and 0 or group.waiting > 0 and group.waiting or 1
    turns.update(tx, group)
    update_blocked(tx, group)
    if group.waiting + group.running + group.dead == 0 then
      all.emptied[#all.emptied + 1] = name
    end
    if not cache.is_empty(group) or keep_for_rate_limit(tx, group) then
      stored[size + 1] = name
      stored[size + 2], size = state.encode(group), size + 2
    else
      deleted[#deleted + 1] = name
    end
  end
  all.changed, all.ended = {}, {}
  if size > 0 then
    redis.call('HSET', tx.keys.groups, unpack(stored))
  end
  if #deleted > 0 then
    redis.call('HDEL', tx.keys.groups, unpack(deleted))
  end
end

return cache
