-- Does a bounded amount of the maintenance that is due: expiry, the ends of keep_done, keep_dead and
-- keep_history, and that of groups and digests. The runner has already taken back lapsed leases.
--
-- Work: 128 items of each kind, and 512 histories.
local done = require('core.done')
local lost_claims = require('core.lost_claims')
local messages = require('core.messages')
local partition = require('core.partition')
local sorted_sets = require('core.sorted_sets')
local dead_copies = require('features.dead_copies')
local digest_items = require('features.digests.items')
local ended_tags = require('features.ended_tags')
local forgetting = require('features.forgetting')
local group_maintenance = require('features.groups.maintenance')
local history = require('features.history')
local packing_maintenance = require('features.packing.maintenance')
local recurring = require('features.recurring')
local MAX_ITEMS = 128

-- Other scripts treat whatever is past its deadline as gone, so cleaning up can wait. Sweeps are
-- this far apart, which turns a steady trickle into batches.
local MIN_INTERVAL = 250e3

-- Deletes the messages that `key` scores up to `before`, which `messages.find` does as a side
-- effect. It leaves a leased message, whose expiry is checked when it returns to the waiting set.
---@param tx Transaction
---@param key string
---@param before number
local function sweep(tx, key, before)
  local members = sorted_sets.scored_until(key, before, MAX_ITEMS)
  for _, member in ipairs(members) do
    messages.find(tx, Member.id(member))
  end
  if #members > 0 then
    redis.call('ZREM', key, unpack(members))
  end
end

---@param tx Transaction
---@param key string
---@param keep number
---@return number
local function next_sweep(tx, key, keep)
  local at = sorted_sets.first_score(key) + keep
  return at <= tx.now and at or math.max(at, tx.now + MIN_INTERVAL)
end

-- Returns when there is more to remove.
---@param tx Transaction
---@return number
local function remove_what_has_ended(tx)
  local keys, settings, keep_done = tx.keys, tx.settings, tx.settings.keep_done or 0
  sweep(tx, keys.expiry, tx.now)
  local forgotten = sorted_sets.scored_until(keys.done_times, tx.now - keep_done, MAX_ITEMS)
  if #forgotten > 0 then
    done.forget(tx, forgotten)
  end
  local next_time = math.min(next_sweep(tx, keys.expiry, 0), next_sweep(tx, keys.done_times, keep_done),
    forgetting.maintain(tx))
  if settings.keep_dead then
    sweep(tx, keys.dead, tx.now - settings.keep_dead)
    next_time = math.min(next_time, next_sweep(tx, keys.dead, settings.keep_dead))
  end
  if tx.uses.digests then
    digest_items.sweep(tx, MAX_ITEMS)
    next_time = math.min(next_time, next_sweep(tx, keys.ended_digests, 0))
  end
  if tx.uses.history then
    -- The events of this script must count in the next deadline.
    history.flush(tx)
    local keep = (settings.keep_history or 0) + history.period(tx)
    history.remove_until(tx, tx.now - keep, 4 * MAX_ITEMS)
    next_time = math.min(next_time, next_sweep(tx, keys.history_times, keep))
  end
  if tx.uses.index then
    ended_tags.remove_until(tx, tx.now - ended_tags.keep(tx), MAX_ITEMS)
    next_time = math.min(next_time, next_sweep(tx, keys.ended_times, ended_tags.keep(tx)))
  end
  return next_time
end

-- Only the server can read a cron expression, so it works out the ticks and calls `tick`.
---@param tx Transaction
---@return ScheduleView[]
local function due_schedules(tx)
  local schedules = {}
  for i, name in ipairs(sorted_sets.scored_until(tx.keys.ticks, tx.now, MAX_ITEMS / 2)) do
    schedules[i] = recurring.view(tx, name)
  end
  return schedules
end

---@param tx Transaction
---@return MaintainReply
return function(tx)
  lost_claims.check_for_failover(tx)
  local next_copy = tx.uses.dead_copies and dead_copies.next_time(tx) or Limit.NEVER
  ---@type MaintainReply
  local reply = {
    next_deadline = tx.next_deadline, next_except_ticks = tx.next_deadline, copy_to = tx.settings.copy_to,
    push_concurrency = tx.settings.push_concurrency, skipped_at = partition.read_number(tx, Meta.SKIPPED_AT),
    has_dead_copies = next_copy <= tx.now,
  }
  if not (tx.uses.groups and group_maintenance.check_clock(tx)) and tx.next_deadline > tx.now then
    return reply
  end
  local next_removal, next_packing = remove_what_has_ended(tx), Limit.NEVER
  if tx.uses.packing then
    next_packing, reply.has_packing = packing_maintenance.next_deadline(tx)
  end
  reply.next_except_ticks = math.min(next_removal, next_packing, sorted_sets.first_score(tx.keys.lease_ends),
    tx.uses.groups and group_maintenance.run(tx) or Limit.NEVER,
    reply.has_dead_copies and tx.now + dead_copies.PAUSE or next_copy)
  reply.next_deadline = reply.next_except_ticks
  if tx.uses.recurring then
    reply.next_deadline = math.min(reply.next_deadline, sorted_sets.first_score(tx.keys.ticks))
    reply.due_schedules = due_schedules(tx)
  end
  partition.set(tx, Meta.NEXT_DEADLINE, reply.next_deadline)
  return reply
end
