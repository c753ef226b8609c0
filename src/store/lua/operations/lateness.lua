-- Works out since when due messages have waited, apart from the waits that a group's pause or rate limit asks for.
local cache = require('features.groups.cache')
local limits = require('features.groups.limits')
local turns = require('features.groups.turns')
local scheduled = require('operations.scheduled')
local lateness = {}

local MAX_BLOCKED, MAX_OF_EACH_LEVEL = 256, 8

-- Returns the groups that are next to be served, and those that are blocked.
---@param tx Transaction
---@return string[]
local function sample(tx)
  local names = redis.call('ZRANGE', tx.keys.blocked_groups, '0', int(MAX_BLOCKED - 1))
  for i, name in ipairs(names) do
    names[i] = string.sub(name, 1, -2)
  end
  for _, with_endpoint in ipairs({ false, tx.uses.push or nil }) do
    for level = 1, Level.LAST do
      for _, name in ipairs(turns.ready(tx, level, MAX_OF_EACH_LEVEL, with_endpoint)) do
        names[#names + 1] = name
      end
    end
  end
  return names
end

-- The first time is for the messages that only the queue's subscribers keep waiting. The second is for those that
-- wait for something of their own group: its running deliveries, a retry or its endpoint. Either may be NEVER.
---@param tx Transaction
---@return number
---@return number
function lateness.waiting_since(tx)
  local for_queue, for_group = scheduled.earliest_ungrouped(tx), Limit.NEVER
  if scheduled.has_grouped(tx) and scheduled.earliest(tx) <= tx.now then
    local names = sample(tx)
    cache.preload(tx, names)
    for _, name in ipairs(names) do
      local group = cache.get(tx, name)
      if group.concurrency < math.huge or limits.block(tx, group) then
        for_group = math.min(for_group, limits.waiting_since(group))
      else
        for_queue = math.min(for_queue, limits.waiting_since(group))
      end
    end
  end
  return for_queue, for_group
end

return lateness
