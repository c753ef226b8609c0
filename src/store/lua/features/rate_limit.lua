-- The queue's rate limit. `tx.next_claim_at` is the earliest time of the next claim, and each claimed message
-- moves it on by the `interval` of the settings. Call these functions only on a queue that has one.
local partition = require('core.partition')
local rate_limit = {}

-- After a pause, at most this many microseconds' worth of messages is sent in one burst. It keeps a
-- late wake-up from costing throughput.
local MAX_CATCH_UP = 100e3
-- A queue at its limit is claimed from in small batches this far apart, not once for each message.
local MIN_SPACING = 5e3
-- A claim that comes within this time of being allowed was waiting for the limit, and not for a subscriber.
local PROMPT = 50e3
-- The limit counts as reached for this long after it would have allowed the next claim.
local REACHED_FOR = 2e6

-- Under a slow limit, partitions that each claimed as soon as they could would send one message
-- each at the same moment. So the interval is divided into a time slice for each partition.
---@param tx Transaction
---@return boolean
local function is_sliced(tx)
  return tx.call.partitions > 1 and tx.settings.interval > MAX_CATCH_UP
end

-- Returns the start of this partition's first slice from `time` on. A slice that has started counts
-- until the next partition's starts.
---@param tx Transaction
---@param time number
---@return number
local function next_slice(tx, time)
  local interval = tx.settings.interval
  local length = interval / tx.call.partitions
  local phase = length * tx.call.index
  -- Two microseconds allow for the rounding of earlier slices.
  local from = math.max(time - 2, tx.now - math.max(length, MAX_CATCH_UP))
  return math.floor(phase + math.ceil((from - phase) / interval) * interval)
end

-- Returns the slice that a claim was told to wait for, if it is for a message that was due by then.
-- That slice stays open until it is used. Otherwise a worker that polls at a fixed period could miss
-- this partition's slices for ever.
---@param tx Transaction
---@param due number
---@return number?
local function promised_slice(tx, due)
  local slice = partition.read_number(tx, Meta.PROMISED_SLICE)
  local is_open = due <= slice and tx.next_claim_at <= slice + 2 and slice <= tx.now + tx.settings.interval + 1
  return is_open and slice or nil
end

-- Returns when a message that is due at `due` may be claimed.
---@param tx Transaction
---@param due number
---@return number
function rate_limit.eligible(tx, due)
  if due == Limit.NEVER then
    return due
  end
  -- A time more than one interval ahead comes from a stricter limit, or from before the clock was
  -- set back, and is ignored.
  local is_outdated = tx.next_claim_at > tx.now + tx.settings.interval + 1
  local at = is_outdated and due or math.max(due, tx.next_claim_at)
  return is_sliced(tx) and (promised_slice(tx, due) or math.max(due, next_slice(tx, at))) or at
end

-- Records that a claim found a due message, and came before the slice that starts at `time`.
---@param tx Transaction
---@param time number
function rate_limit.promise(tx, time)
  if is_sliced(tx) then
    partition.set(tx, Meta.PROMISED_SLICE, time)
  end
end

-- Returns how many messages may be claimed now, if the first has been claimable since `since`.
---@param tx Transaction
---@param since number
---@return number
function rate_limit.allowance(tx, since)
  return math.floor(math.min(tx.now - since, MAX_CATCH_UP) / tx.settings.interval) + 1
end

---@param tx Transaction
---@param since number
---@param count number
function rate_limit.spend(tx, since, count)
  local interval, start = tx.settings.interval --[[@as number]], math.max(since, tx.now - MAX_CATCH_UP)
  if is_sliced(tx) then
    -- A promised slice may be long past, and then stands for the partition's latest one.
    start = since + math.floor((tx.now - since) / interval) * interval
  end
  tx.next_claim_at = math.ceil(start + count * interval)
  partition.set(tx, Meta.NEXT_CLAIM_AT, tx.next_claim_at)
end

-- Notes a claim that has come as soon as the limit allowed, without missing a slice. One that follows an idle time
-- counts too, since it makes the next ones wait. Call it before `spend`.
---@param tx Transaction
---@param due number
---@param eligible number
function rate_limit.note_pace(tx, due, eligible)
  local interval = tx.settings.interval
  local is_prompt = tx.now - eligible < math.max(PROMPT, interval / 10) and eligible - tx.next_claim_at < interval / 2
  if is_prompt or due >= tx.next_claim_at then
    partition.set(tx, Meta.PACED_AT, tx.now)
  end
end

-- Returns whether the limit, and not the subscribers, has set the pace of the latest claims.
---@param tx Transaction
---@return boolean
function rate_limit.is_reached(tx)
  local interval = tx.settings.interval
  return tx.now < partition.read_number(tx, Meta.PACED_AT) + 2 * interval + REACHED_FOR
    and tx.now < tx.next_claim_at + (is_sliced(tx) and interval or 0) + REACHED_FOR
end

-- Returns when to claim next, if the earliest message is due at `due`.
---@param tx Transaction
---@param due number
---@return number
function rate_limit.next_claim(tx, due)
  local at = rate_limit.eligible(tx, due)
  return at > due and at > tx.now and math.max(at, tx.now + MIN_SPACING) or at
end

return rate_limit
