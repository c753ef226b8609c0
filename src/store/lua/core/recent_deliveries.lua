-- Records how a partition's latest deliveries have ended, for the status of its queue. It copies the running totals
-- twice a minute while there are deliveries, so that the difference to a copy says what has happened since.
local latest_error = require('core.latest_error')
local partition = require('core.partition')
local recent_deliveries = {}

local RESOLUTION, SNAPSHOT_SPACING, MAX_SNAPSHOTS = 1e6, 30e6, 11

---@class Transaction
---@field last_failed? Message The latest whose delivery has failed in this script.
---@field ends_idle_time? boolean The script starts a lease, and there was none.

---@param tx Transaction
---@return boolean
local function is_outdated(tx)
  return tx.now - tx.active_at > RESOLUTION or tx.now < tx.active_at
end

-- Call it once the message has been given its next due time, or has become a dead letter.
---@param tx Transaction
---@param message Message
function recent_deliveries.note_failure(tx, message)
  tx.last_failed = message
  partition.count(tx, Meta.FAILED, 1)
  tx.hooks.on_failure(tx, message)
end

-- Call it before a claim grants its leases.
---@param tx Transaction
function recent_deliveries.note_claim(tx)
  if is_outdated(tx) and redis.call('EXISTS', tx.keys.lease_ends) == 0 then
    tx.ends_idle_time = true
  end
end

---@param tx Transaction
local function take_snapshot(tx)
  local stored, acknowledged, failed =
    unpack(redis.call('HMGET', tx.keys.meta, Meta.SNAPSHOTS, Total.ACKNOWLEDGED, Meta.FAILED))
  local latest = stored and #stored >= TotalsSnapshot.BYTES and TotalsSnapshot.decode(stored)
  if latest and latest.at <= tx.now and tx.now < latest.at + SNAPSHOT_SPACING then
    return
  end
  local has_waited = tx.counts[Total.ACKNOWLEDGED] and tx.active_at > 0
  local snapshot = {
    at = tx.now, acknowledged = tonumber(acknowledged) or 0, failed = tonumber(failed) or 0,
    wait = has_waited and math.max(0, tx.now - tx.active_at) or 0,
  }
  local is_repeat = latest and latest.acknowledged == snapshot.acknowledged and latest.failed == snapshot.failed
  local all = TotalsSnapshot.encode(snapshot) .. string.sub(stored or '', is_repeat and TotalsSnapshot.BYTES + 1 or 1)
  partition.set(tx, Meta.SNAPSHOTS, string.sub(all, 1, MAX_SNAPSHOTS * TotalsSnapshot.BYTES))
end

---@param tx Transaction
local function extend_run(tx)
  local run = FailureRun.try_decode(redis.call('HGET', tx.keys.meta, Meta.FAILURE_RUN))
  local acknowledged = partition.counter(tx, Total.ACKNOWLEDGED)
  if not run or run.acknowledged ~= acknowledged then
    run = { since = tx.now, count = 0, acknowledged = acknowledged, tag_hashes = '', error = '' }
  end
  run.count = math.min(run.count + tx.counts[Meta.FAILED], 2 ^ 31)
  latest_error.set(run, tx.last_failed)
  partition.set(tx, Meta.FAILURE_RUN, FailureRun.encode(run))
end

-- It must come before `partition.flush`, which adds this script's counts to the totals.
---@param tx Transaction
function recent_deliveries.flush(tx)
  local counts = tx.counts
  if tx.last_failed then
    extend_run(tx)
  end
  local is_active = tx.ends_idle_time or tx.last_failed or counts[Total.ACKNOWLEDGED] or counts[Total.POSTPONED]
  if is_active and is_outdated(tx) then
    take_snapshot(tx)
    partition.set(tx, Meta.ACTIVE_AT, tx.now)
  end
end

return recent_deliveries
