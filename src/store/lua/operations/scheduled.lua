-- Reads all the waiting messages of a partition together, whichever set they are in.
local sorted_sets = require('core.sorted_sets')
local write_buffer = require('core.write_buffer')
local group_cache = require('features.groups.cache')
local group_maintenance = require('features.groups.maintenance')
local turns = require('features.groups.turns')
local pages = require('features.packing.pages')
local push = require('features.push.claims')
local scheduled = {}

-- Returns the sorted sets that hold the unpacked ones by due time. The caller must not write to them.
---@param tx Transaction
---@return string[]
function scheduled.sets(tx)
  if not tx.uses.groups then
    return { tx.keys.due }
  end
  write_buffer.flush(tx, tx.keys.grouped_due)
  return { tx.keys.due, tx.keys.grouped_due }
end

---@param tx Transaction
---@return boolean
function scheduled.has_grouped(tx)
  return tx.uses.groups and redis.call('EXISTS', scheduled.sets(tx)[2]) == 1 or false
end

---@param tx Transaction
---@return number
function scheduled.earliest_ungrouped(tx)
  return math.min(sorted_sets.first_score(tx.keys.due), tx.uses.packing and pages.earliest_due(tx) or Limit.NEVER)
end

-- Returns the earliest due time, or NEVER if nothing is waiting.
---@param tx Transaction
---@return number
function scheduled.earliest(tx)
  local grouped = scheduled.has_grouped(tx) and sorted_sets.first_score(tx.keys.grouped_due) or Limit.NEVER
  return math.min(scheduled.earliest_ungrouped(tx), grouped)
end

-- Like `earliest`, but allows for the limits of groups, and leaves out those that have a push endpoint.
---@param tx Transaction
---@return number
function scheduled.earliest_without_endpoint(tx)
  local earliest = scheduled.earliest_ungrouped(tx)
  if scheduled.has_grouped(tx) then
    group_maintenance.check_clock(tx)
    group_cache.save(tx)
    earliest = math.min(earliest, turns.earliest(tx, false))
  end
  return earliest
end

-- Like `earliest`, but allows for the limits of groups and the health of push endpoints.
---@param tx Transaction
---@return number
function scheduled.earliest_claimable(tx)
  local earliest = scheduled.earliest_without_endpoint(tx)
  return tx.settings.push_concurrency and push.earliest(tx, earliest) or earliest
end

-- Returns the earliest due time of an unpacked message that is still in the future, or NEVER.
---@param tx Transaction
---@return number
function scheduled.earliest_future(tx)
  local earliest = Limit.NEVER
  for _, set in ipairs(scheduled.sets(tx)) do
    local first = redis.call('ZRANGE', set, '(' .. int(tx.now), '+inf', 'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')
    earliest = math.min(earliest, tonumber(first[2]) or earliest)
  end
  return earliest
end

-- Counts the unpacked messages that are due at or after `from`, and before `to`.
---@param tx Transaction
---@param from number
---@param to number
---@return number
function scheduled.count_between(tx, from, to)
  local count = 0
  for _, set in ipairs(scheduled.sets(tx)) do
    count = count + redis.call('ZCOUNT', set, int(from), '(' .. int(to))
  end
  return count
end

return scheduled
