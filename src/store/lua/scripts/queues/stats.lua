-- Counts what a partition holds.
--
-- Work: logarithmic, up to 336 groups, and as in `count_packed`.
local partition = require('core.partition')
local write_buffer = require('core.write_buffer')
local dead_copies = require('features.dead_copies')
local group_cache = require('features.groups.cache')
local group_failures = require('features.groups.failures')
local packed_counts = require('features.packing.counts')
local page_totals = require('features.packing.totals')
local endpoints = require('features.push.endpoints')
local rate_limit = require('features.rate_limit')
local lateness = require('operations.lateness')
local scheduled = require('operations.scheduled')
local stored = require('operations.stored')
local MAX_ENDPOINTS = 10

---@param tx Transaction
---@return PackingTotals
local function packing_totals(tx)
  local totals = page_totals.get(tx)
  return {
    messages = totals.messages, pages = redis.call('ZCARD', tx.keys.page_order),
    damaged_pages = redis.call('ZCARD', tx.keys.damaged_pages), page_bytes = totals.page_bytes,
    positions = totals.positions, record_bytes = totals.record_bytes,
  }
end

---@param tx Transaction
---@param dead number
---@return RecentCounts
local function recent_counts(tx, dead)
  local snapshots, acknowledged, failed, run =
    unpack(redis.call('HMGET', tx.keys.meta, Meta.SNAPSHOTS, Total.ACKNOWLEDGED, Meta.FAILED, Meta.FAILURE_RUN))
  return {
    snapshots = snapshots or '', acknowledged = tonumber(acknowledged) or 0, failed = tonumber(failed) or 0,
    failure_run = run or nil, has_retries = redis.call('HLEN', tx.keys.progress) > dead, active_at = tx.active_at,
  }
end

---@param tx Transaction
---@param args CountMessages
---@return Counts
return function(tx, args)
  local keys, uses, has_push = tx.keys, tx.uses, tx.settings.push_concurrency ~= nil
  if uses.groups then
    group_cache.save(tx)
    write_buffer.flush(tx, keys.blocked_groups)
  end
  local packing = uses.packing and packing_totals(tx) or nil
  local waiting = scheduled.count_between(tx, 0, Limit.NEVER) + (packing and packing.messages or 0)
  local dead, held = redis.call('ZCARD', keys.dead), uses.holds and redis.call('ZCARD', keys.held) or 0
  local totals = redis.call('HMGET', keys.meta, unpack(args.totals))
  for i, total in ipairs(totals) do
    totals[i] = tonumber(total) or 0
  end
  local first_claimable = scheduled.earliest_claimable(tx)
  local is_at_rate_limit = tx.settings.interval and rate_limit.is_reached(tx)
  local waiting_since, group_waiting_since = lateness.waiting_since(tx)
  return {
    scheduled = waiting,
    overdue = scheduled.count_between(tx, 0, tx.now + 1),
    overdue_packed = packing and packed_counts.before(tx, { tx.now + 1 }, ''),
    leased = math.max(0, stored.count(tx) - waiting - dead - held),
    dead = dead,
    held = held,
    recurring = uses.recurring and redis.call('HLEN', keys.recurring) or 0,
    groups = uses.groups and redis.call('HLEN', keys.groups) - redis.call('HEXISTS', keys.groups, '') or 0,
    blocked_groups = uses.groups and redis.call('ZCARD', keys.blocked_groups) or 0,
    windows = uses.windows and math.max(0, partition.counter(tx, Meta.WINDOWS)) or 0,
    has_closed_lists = uses.windows and partition.counter(tx, Meta.CLOSED_LISTS) > 0,
    first_due = scheduled.earliest(tx),
    first_claimable = first_claimable,
    waiting_since = waiting_since,
    group_waiting_since = group_waiting_since,
    recent = recent_counts(tx, dead),
    failing_groups = uses.groups and group_failures.count(tx) or 0,
    is_being_moved = tx.closed ~= nil,
    lacks_endpoint = tx.settings.groups_only and scheduled.earliest_without_endpoint(tx) <= tx.now,
    copy_failed_at = partition.read_number(tx, Meta.COPY_FAILED_AT),
    dead_copies = uses.dead_copies and dead_copies.count(tx) or 0,
    dead_copy_error = uses.dead_copies and redis.call('HGET', keys.meta, Meta.DEAD_COPY_ERROR) or nil,
    is_at_rate_limit = is_at_rate_limit,
    is_below_rate_limit = tx.settings.interval and not is_at_rate_limit and first_claimable < tx.next_claim_at,
    totals = totals,
    failing_endpoints = has_push and redis.call('ZCARD', keys.failing_endpoints) or 0,
    failing_endpoint_views = has_push and endpoints.failing(tx, MAX_ENDPOINTS) or nil,
    far_off = redis.call('ZCOUNT', keys.due, int(tx.now + 3600e6), '+inf'),
    packing = packing,
  }
end
