-- Keeps Cancel truthful after a failover or a restart.
--
-- A claim waits neither for the disk nor for a replica, so Redis can forget it. The message then
-- looks as if nobody had seen it. So when a partition finds that Redis's replication id has changed, every
-- message that was due by then counts as seen. That includes a tick or a fan-out copy that is made again
-- afterwards. Claims do nothing for this, and pay nothing.
--
-- Redis can also forget a Schedule together with its claim. The producer got no answer, and sends the
-- message again. So one with a short delay counts as seen too, if it is accepted soon after the change.
local partition = require('core.partition')
local lost_claims = {}
local SHORT_DELAY, RETRY_PERIOD = 10e6, 15e6

---@class Failover
---@field recorded_id string|false The replication id that the partition last saw.
---@field at number When a change of it was last noticed, or 0.
---@field is_checked? boolean
---@field is_unknown? boolean Redis does not say what its replication id is.

---@class Transaction
---@field failover? Failover

---@param tx Transaction
---@return Failover
local function load(tx)
  if not tx.failover then
    local id, at = unpack(redis.call('HMGET', tx.keys.meta, Meta.REPLICATION_ID, Meta.FAILOVER_AT))
    tx.failover = { recorded_id = id, at = tonumber(at) or 0 }
  end
  return tx.failover
end

---@return string?
local function id_of_redis()
  local info = redis.pcall('INFO', 'replication')
  return type(info) == 'string' and string.match(info, 'master_replid:(%x+)') or nil
end

---@param tx Transaction
---@return string?
local function replication_id(tx)
  return tx.call.replication_id ~= 0 and int(tx.call.replication_id) or id_of_redis()
end

-- Returns the time up to which claims may have been lost, and changes nothing. It is for a caller that does not
-- know which kind of id the servers record.
---@param tx Transaction
---@return number
function lost_claims.possible_until(tx)
  local failover = load(tx)
  local recorded = failover.recorded_id
  return (not recorded or recorded == replication_id(tx) or recorded == id_of_redis()) and failover.at or tx.now
end

-- With `are_lost`, the first server to use the partition finds that its replication id has changed. Otherwise it
-- finds none to compare with.
---@param tx Transaction
---@param are_lost boolean?
function lost_claims.restore(tx, are_lost)
  redis.call('HDEL', tx.keys.meta, Meta.REPLICATION_ID)
  if are_lost then
    partition.set(tx, Meta.REPLICATION_ID, 'restored')
  end
end

-- Records a change of the replication id. Maintenance calls this soon after one, so that few messages are
-- counted as seen needlessly.
---@param tx Transaction
function lost_claims.check_for_failover(tx)
  local failover, id = load(tx), replication_id(tx)
  failover.is_checked, failover.is_unknown = true, not id
  if id and id ~= failover.recorded_id then
    partition.set(tx, Meta.REPLICATION_ID, id)
    if failover.recorded_id then
      failover.at = math.max(failover.at, tx.now)
      partition.set(tx, Meta.FAILOVER_AT, failover.at)
    end
  end
end

-- Returns whether a waiting message may have had a claim that Redis has lost.
---@param tx Transaction
---@param due number
---@param created number
---@return boolean
function lost_claims.may_include(tx, due, created)
  local failover, is_short = load(tx), due - created <= SHORT_DELAY
  if (due <= tx.now or is_short) and not failover.is_checked then
    lost_claims.check_for_failover(tx)
  end
  return due <= failover.at or failover.is_unknown and due <= tx.now
    or is_short and created <= failover.at + RETRY_PERIOD
end

return lost_claims
