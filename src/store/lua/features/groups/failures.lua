-- Records which groups' deliveries are failing.
--
-- A group is failing from its first failed delivery. It has recovered when as many have succeeded as had failed,
-- counting three at most, or when it has no messages. `failing-groups` says until when it counts as failing if
-- nothing more happens. An entry past that time stays until the group has a success or is empty, so no sweep is needed.
local latest_error = require('core.latest_error')
local failures = {}

local MAX_SUCCESSES_NEEDED = 3
local AFTER_NEXT_ATTEMPT, AFTER_SUCCESS = 600e6, 60e6

---@class Transaction
---@field has_failing_groups? boolean
---@field group_successes? table<string, number> How many of each group's messages this script has acknowledged.

---@param tx Transaction
---@return boolean
local function has_any(tx)
  if tx.has_failing_groups == nil then
    tx.has_failing_groups = redis.call('EXISTS', tx.keys.failing_groups) == 1
  end
  return tx.has_failing_groups
end

-- Returns nil unless the group is failing. It also returns the time of its entry, if it has one.
---@param tx Transaction
---@param name string
---@return GroupFailure?
---@return number?
function failures.get(tx, name)
  local ends = tonumber(redis.call('ZSCORE', tx.keys.failing_groups, name))
  local bytes = ends and ends > tx.now and redis.call('HGET', tx.keys.group_failures, name)
  return bytes and GroupFailure.try_decode(bytes) or nil, ends
end

---@param tx Transaction
---@param name string
---@param failure GroupFailure
---@param ends number
local function put(tx, name, failure, ends)
  redis.call('HSET', tx.keys.group_failures, name, GroupFailure.encode(failure))
  redis.call('ZADD', tx.keys.failing_groups, int(ends), name)
end

---@param tx Transaction
---@param name string
function failures.remove(tx, name)
  if redis.call('ZREM', tx.keys.failing_groups, name) == 1 then
    redis.call('HDEL', tx.keys.group_failures, name)
  end
end

---@param tx Transaction
---@param message Message
function failures.add(tx, message)
  local failure, ends = failures.get(tx, message.group)
  if not failure and tx.call.is_near_cap then
    return
  end
  failure = failure or { since = tx.now, count = 0, successes_needed = 0, tag_hashes = '', error = '' }
  failure.count = math.min(failure.count + 1, 2 ^ 31)
  latest_error.set(failure, message)
  failure.successes_needed = math.min(failure.successes_needed + 1, MAX_SUCCESSES_NEEDED)
  put(tx, message.group, failure, math.max(ends or 0, math.max(message.due, tx.now) + AFTER_NEXT_ATTEMPT))
  tx.has_failing_groups = true
end

---@param tx Transaction
---@param name string
function failures.note_success(tx, name)
  if has_any(tx) then
    tx.group_successes = tx.group_successes or {}
    tx.group_successes[name] = (tx.group_successes[name] or 0) + 1
  end
end

-- Call it after the groups have been saved.
---@param tx Transaction
function failures.flush(tx)
  for name, successes in pairs(tx.group_successes or {}) do
    local failure, ends = failures.get(tx, name)
    if failure and successes < failure.successes_needed then
      failure.successes_needed = failure.successes_needed - successes
      put(tx, name, failure, math.min(ends --[[@as number]], tx.now + AFTER_SUCCESS))
    elseif ends then
      failures.remove(tx, name)
    end
  end
  if #tx.groups.emptied > 0 and has_any(tx) then
    for _, name in ipairs(tx.groups.emptied) do
      failures.remove(tx, name)
    end
  end
end

---@param tx Transaction
---@return number
function failures.count(tx)
  return redis.call('ZCOUNT', tx.keys.failing_groups, '(' .. int(tx.now), '+inf')
end

-- Returns the names of up to `limit` failing groups, after the first `skipped`.
---@param tx Transaction
---@param skipped number
---@param limit number
---@return string[]
function failures.names(tx, skipped, limit)
  local key = tx.keys.failing_groups
  return redis.call('ZRANGE', key, '+inf', '(' .. int(tx.now), 'BYSCORE', 'REV', 'LIMIT', int(skipped), int(limit))
end

return failures
