-- The limits of a group: the queue's settings for all groups, and an override for one.
local partition = require('core.partition')
local endpoint_health = require('features.endpoint_health')
local limits = {}

-- After a pause, at most this many microseconds' worth of a group's messages is sent in one burst.
limits.MAX_CATCH_UP = 100e3

-- Returns whether an Override limits its group's concurrency.
---@param overrides string
---@return boolean
function limits.is_limiting(overrides)
  return overrides ~= '' and Override.concurrency(overrides) > 0
end

-- Returns whether an Override allows more deliveries at once than an ordered queue could honour.
---@param overrides string
---@return boolean
function limits.breaks_order(overrides)
  return overrides ~= '' and (Override.concurrency(overrides) == 0 or Override.concurrency(overrides) > 1)
end

-- Returns the concurrency of a group that has a push endpoint. If no limit is set, it gets an equal
-- share of the queue's concurrency, or what it has proven if that is more, up to half of all. So an endpoint
-- that stops answering does not take every slot.
---@param tx Transaction
---@param endpoint Health
---@param configured number
---@return number
local function concurrency_at(tx, endpoint, configured)
  local all = tx.settings.push_concurrency
  if endpoint_health.is_failing(endpoint) then
    return 1
  elseif configured < math.huge or not all then
    return configured
  end
  local share = math.floor(all / (partition.counter(tx, Meta.ENDPOINTS) * tx.call.partitions + 1))
  return math.max(1, share, math.min(endpoint.proven_concurrency, math.floor(all / 2)))
end

-- Works a group's limits out. Call it again after a change to its override or its endpoint.
---@param tx Transaction
---@param group Group
function limits.apply(tx, group)
  if group.name == '' then
    return
  end
  local settings, own = tx.settings, group.overrides ~= '' and Override.decode(group.overrides)
  local concurrency, interval = settings.group_concurrency or 0, settings.group_interval or 0
  if own then
    concurrency = own.concurrency < 0 and concurrency or own.concurrency
    interval = own.rate_count < 0 and interval or own.rate_count > 0 and own.rate_per / own.rate_count or 0
  end
  concurrency = settings.ordered and 1 or concurrency > 0 and concurrency or math.huge
  group.paused, group.ordered, group.interval = own and own.paused, settings.ordered or false, interval
  group.concurrency = group.endpoint and concurrency_at(tx, group.endpoint, concurrency) or concurrency
end

-- Returns the earliest due time of a group's waiting messages, or NEVER.
---@param group Group
---@return number
function limits.next_due(group)
  local earliest = Limit.NEVER
  for i = 1, #group.levels do
    local due = group.levels[i].due
    earliest = due < earliest and due or earliest
  end
  return earliest
end

-- Returns since when a group's first message has waited for anything but a pause or the rate limit, or NEVER.
---@param group Group
---@return number
function limits.waiting_since(group)
  return group.paused and Limit.NEVER or math.max(limits.next_due(group), group.next_claim_at)
end

-- Returns what holds back a group's waiting messages, if anything does.
---@param tx Transaction
---@param group Group
---@return GroupBlock?
function limits.block(tx, group)
  if group.waiting == 0 then
    return nil
  elseif group.paused then
    return { reason = BlockReason.PAUSED }
  elseif tx.settings.groups_only and not group.endpoint and group.name ~= '' then
    return { reason = BlockReason.NO_ENDPOINT }
  elseif group.endpoint and endpoint_health.has_asked_for_pause(tx, group.endpoint) then
    return { reason = BlockReason.ENDPOINT, next_probe = group.endpoint.retry_at, ends = group.endpoint.retry_at }
  elseif group.endpoint and endpoint_health.is_failing(group.endpoint) then
    return { reason = BlockReason.ENDPOINT, next_probe = group.endpoint.retry_at }
  elseif group.running >= group.concurrency then
    return { reason = BlockReason.CONCURRENCY, id = group.last_id }
  elseif group.ordered and group.returned ~= '' and GroupPlace.due(group.returned) > tx.now then
    local first = GroupPlace.decode(group.returned)
    return { reason = BlockReason.RETRY, id = Member.id(first.member), ends = first.due }
  elseif group.next_claim_at > tx.now and group.next_claim_at > limits.next_due(group) then
    return { reason = BlockReason.RATE_LIMIT, ends = group.next_claim_at }
  end
end

return limits
