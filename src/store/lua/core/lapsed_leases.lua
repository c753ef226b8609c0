-- Takes back the messages whose lease has ended without an Ack or a Nack.
local partition = require('core.partition')
local messages = require('core.messages')
local damaged = require('core.damaged')
local leases = require('core.leases')
local deliveries = require('core.deliveries')
local recent_deliveries = require('core.recent_deliveries')
local retry = require('core.retry')
local revocations = require('core.revocations')
local lapsed_leases = {}

-- One call stops after about this many messages, so that it does not hold Redis for long.
local MAX_MESSAGES = 128

-- Ends a delivery. Returns its message, unless that has been removed or replaced since the claim.
---@param tx Transaction
---@param lease Lease
---@param delivery Delivery
---@return Message?
function lapsed_leases.take_back(tx, lease, delivery)
  leases.settle(tx, lease, delivery.index, delivery.sequence, delivery.id)
  local message = messages.load(tx, delivery.id)
  -- Removing a message deletes its payload too, so one that is left means that the record was lost.
  if message and message.damaged or not message and damaged.has_body(tx, delivery.id) then
    damaged.quarantine(tx, delivery.member, message and message.bytes)
  elseif message and message.sequence == delivery.sequence then
    leases.attach(tx, message, lease, '')
    return message
  end
end

-- Decides what a lapse costs a message. After a first attempt it is due again at once, since the
-- worker most likely died.
---@param tx Transaction
---@param message Message
---@param lease Lease
---@param ended number
local function lapse(tx, message, lease, ended)
  partition.count(tx, Total.LAPSED, 1)
  if lease.holder == Holder.SERVER or tx.settings.copy_to then
    retry.requeue(tx, message, ended, EventKind.LAPSED)
    return
  end
  message.error = retry.LAPSED
  revocations.add(tx, RevocationReason.LAPSED, message, lease.id)
  if tx.call.replicas_are_slow or lease.holder == Holder.SHARED and retry.is_on_last_attempt(tx, message) then
    retry.requeue(tx, message, ended, EventKind.LAPSED)
  else
    retry.fail(tx, message, { at = ended, delay = message.attempts == 0 and 0 or nil, has_lapsed = true })
  end
  recent_deliveries.note_failure(tx, message)
end

-- Takes back each delivery whose lease has ended. Returns false if some are left for another call.
---@param tx Transaction
---@return boolean
function lapsed_leases.reclaim(tx)
  local budget = MAX_MESSAGES
  while true do
    local name, score = unpack(redis.call('ZRANGE', tx.keys.lease_ends, '0', '0', 'WITHSCORES'))
    local ended = tonumber(score)
    if not ended or ended > tx.now then
      return true
    elseif budget <= 0 then
      return false
    end
    redis.call('ZREM', tx.keys.lease_ends, name)
    local lapsed, lease = deliveries.ending_at(tx, name)
    for _, delivery in ipairs(lapsed) do
      lease.event = lease.event or LeaseEvent.COUNTED
      local message = lapsed_leases.take_back(tx, lease, delivery)
      if message then
        lease.event = LeaseEvent.LAPSED
        lapse(tx, message, lease, ended)
      end
    end
    budget = budget - #lapsed - 1
  end
end

return lapsed_leases
