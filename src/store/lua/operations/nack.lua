-- Ends a delivery that did not succeed: retries, postpones, releases or dead-letters its message.
local dead_letters = require('core.dead_letters')
local leases = require('core.leases')
local memory = require('core.memory')
local messages = require('core.messages')
local partition = require('core.partition')
local recent_deliveries = require('core.recent_deliveries')
local retry = require('core.retry')
local waiting = require('core.waiting')
local history = require('features.history')
local nack = {}

-- A Nack runs even when Redis is full, and an error can be ten times the size of its message.
local ERROR_BYTES_WHEN_FULL = 40

---@param tx Transaction
---@param failure Failure
---@param message Message
local function apply(tx, failure, message)
  local action = failure.action
  message.copied = message.copied .. (failure.copied or '')
  if action ~= FailureAction.POSTPONE or failure.error ~= '' then
    message.error = failure.error
  end
  if action == FailureAction.POSTPONE then
    partition.count(tx, Total.POSTPONED, 1)
    retry.requeue(tx, message, tx.now + failure.delay, EventKind.POSTPONED)
    return
  elseif action == FailureAction.DEAD_LETTER then
    message.attempts = message.attempts + 1
    dead_letters.add(tx, message, tx.now)
  else
    local delay = action == FailureAction.RETRY_AFTER_DELAY and failure.delay or nil
    retry.fail(tx, message, { at = tx.now, delay = delay, least_delay = failure.delay })
  end
  recent_deliveries.note_failure(tx, message)
end

-- The subscriber has had the message, so it stays seen, which its progress records.
---@param tx Transaction
---@param message Message
local function release(tx, message)
  if tx.settings.keep_history then
    history.retract_delivery(tx, message.id)
  end
  if not messages.expire(tx, message) then
    messages.save_progress(tx, message)
    waiting.add(tx, message, true)
  end
end

---@param tx Transaction
---@param failure Failure
---@return ReceiptAction
function nack.action(tx, failure)
  if tx.call.is_near_cap and #failure.error > ERROR_BYTES_WHEN_FULL and memory.is_past_cap() then
    failure.error = string.sub(failure.error, 1, ERROR_BYTES_WHEN_FULL)
  end
  if failure.action == FailureAction.POSTPONE and tx.settings.copy_to then
    partition.set(tx, Meta.COPY_FAILED_AT, tx.now)
  end
  return {
    on_current = function(message, lease, index)
      leases.settle(tx, lease, index, message.sequence, message.id)
      if failure.action == FailureAction.RELEASE then
        -- Handing work back says nothing about how fast the subscriber is.
        lease.event = LeaseEvent.COUNTED
        release(tx, message)
      else
        apply(tx, failure, message)
      end
    end,
  }
end

return nack
