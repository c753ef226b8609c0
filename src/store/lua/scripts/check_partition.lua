-- Checks the next entries of a partition's keys against each other, and changes nothing.
--
-- Work: about 2,000 commands.
local sorted_sets = require('core.sorted_sets')
local keys = require('check.keys')
local report = require('check.report')
-- Each entry costs 1, and more if its value is large or takes more commands to check.
local BUDGET, GROUP_COST, BYTES_FOR_ONE = 384, 6, 512
local BATCH = 64

-- Returns the next members with their scores, and where to go on unless that was the last.
---@param key string
---@param position string
---@param count number
---@return (string|number)[]
---@return string?
local function read_set(key, position, count)
  local from = ScanPosition.try_decode(position)
  local first = from and sorted_sets.rank_of(key, from.score, from.member) or 0
  local rows = redis.call('ZRANGE', key, int(first), int(first + count), 'WITHSCORES')
  for i = 2, #rows, 2 do
    rows[i] = tonumber(rows[i])
  end
  if #rows <= 2 * count then
    return rows, nil
  end
  local score, member = table.remove(rows), table.remove(rows)
  return rows, ScanPosition.encode({ score = math.max(0, math.min(score, Limit.NEVER)), index = 0, member = member })
end

---@param key string
---@param position string
---@param count number
---@return string[]
---@return string?
local function read_hash(key, position, count)
  local cursor, rows = unpack(redis.call('HSCAN', key, position == '' and '0' or position, 'COUNT', int(count)))
  return rows, cursor ~= '0' and cursor or nil
end

---@param tx Transaction
---@param key string
---@param name string
---@param value string|number
---@return number
local function cost(tx, key, name, value)
  if key == tx.keys.leases or key == tx.keys.page_index then
    -- Such a value stands for many messages.
    return 1 + #value / (key == tx.keys.leases and 1 or PageIndexEntry.BYTES)
  end
  return key == tx.keys.groups and GROUP_COST or 1 + #(type(value) == 'string' and value or name) / BYTES_FOR_ONE
end

-- Returns the size of each key, and a text that changes with nearly every change to the partition.
---@param tx Transaction
---@param checks table<string, KeyCheck>
---@return number[]
---@return string
local function measure(tx, checks)
  local sizes = {}
  for i, key in ipairs(KEYS) do
    sizes[i] = redis.call(assert(checks[key], 'a key has no check').is_hash and 'HLEN' or 'ZCARD', key)
  end
  local counters = redis.call('HMGET', tx.keys.meta, Meta.SEQUENCE, Meta.REVISION, Meta.REVOKED, Meta.LAST_PAGE,
    Total.DELIVERED, Total.ACKNOWLEDGED, Total.CANCELLED, Total.DEAD, Total.PURGED, Total.EXPIRED, Total.REDRIVEN)
  return sizes, redis.sha1hex(cmsgpack.pack(sizes, counters))
end

---@param tx Transaction
---@param args CheckPartition
---@return CheckStep
return function(tx, args)
  local checks, cursor = keys.all(tx), CheckCursor.try_decode(args.cursor) or { key = 1, position = '' }
  local sizes, fingerprint = measure(tx, checks)
  local check, budget, entries = { key = '', problems = {}, balances = {} }, BUDGET, 0
  if redis.call('HEXISTS', tx.keys.meta, Meta.SETTINGS) == 0 then
    local problem = { key = 'meta', subject = Meta.SETTINGS, fault = 'is missing, until the queue is next used' }
    return { problems = { problem }, entries = 0, fingerprint = fingerprint }
  end
  while budget > 0 and KEYS[cursor.key] do
    local key, rows, position = KEYS[cursor.key], {}, nil
    local how = checks[key]
    check.key = string.match(key, '[^:]*$')
    local exists = sizes[cursor.key] > 0
    if exists and report.expect(check, how.is_used, check.key, 'is left of a feature that is not in use') then
      rows, position = (how.is_hash and read_hash or read_set)(key, cursor.position, how.is_large and 1 or BATCH)
      budget = budget - 1
    end
    for i = 1, #rows, 2 do
      -- What cannot even be taken apart is a problem of that entry, and must not stop the check.
      report.expect(check, pcall(how.entry, tx, check, rows[i], rows[i + 1]), tostring(rows[i]), 'cannot be read')
      budget, entries = budget - cost(tx, key, rows[i] --[[@as string]], rows[i + 1]), entries + 1
    end
    cursor = { key = position and cursor.key or cursor.key + 1, position = position or '' }
  end
  local balances = {}
  for name, amount in pairs(check.balances) do
    balances[#balances + 1] = amount ~= 0 and { name = name, amount = amount } or nil
  end
  return {
    problems = check.problems, entries = entries, balances = balances, fingerprint = fingerprint,
    cursor = KEYS[cursor.key] and CheckCursor.encode(cursor),
  }
end
