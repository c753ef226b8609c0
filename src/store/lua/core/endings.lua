-- The ways in which a message ends, and the clean-up that they share. Nothing else deletes a record for good.
local partition = require('core.partition')
local waiting = require('core.waiting')
local dead_letters = require('core.dead_letters')
local damaged = require('core.damaged')
local done = require('core.done')
local payloads = require('core.payloads')
local revocations = require('core.revocations')
local endings = {}

---@class Ending
---@field total string The running total that counts it.
---@field event? EventKind What the history records.
---@field actor? string Whom the history names, unless that is the caller or the subscriber.
---@field revocation? RevocationReason What a subscriber that holds the message is told.
---@field outcome? CancelOutcome With this, keep_done remembers the id.

---@type Ending
endings.ACKNOWLEDGED = {
  total = Total.ACKNOWLEDGED, event = EventKind.ACKNOWLEDGED, outcome = CancelOutcome.ALREADY_DONE,
}
---@type Ending
endings.CANCELLED = {
  total = Total.CANCELLED, event = EventKind.CANCELLED, revocation = RevocationReason.CANCELLED,
  outcome = CancelOutcome.CANCELLED,
}
-- The event is that of the message which takes over the id.
---@type Ending
endings.REPLACED = { total = Total.REPLACED, revocation = RevocationReason.REPLACED }
---@type Ending
endings.REPLACED_BY_TICK = { total = Total.REPLACED, event = EventKind.REPLACED }
---@type Ending
endings.PURGED = { total = Total.PURGED, event = EventKind.PURGED, revocation = RevocationReason.PURGED }
---@type Ending
endings.ERASED = { total = Total.PURGED, revocation = RevocationReason.PURGED }
---@type Ending
endings.PAST_KEEP_DEAD = { total = Total.PURGED, event = EventKind.PURGED, actor = '' }
---@type Ending
endings.EXPIRED = { total = Total.EXPIRED, event = EventKind.EXPIRED, actor = '' }

-- Returns what Cancel answers for a message that ends in this way.
---@param message Message
---@param ending Ending
---@return CancelOutcome
function endings.outcome(message, ending)
  local is_interrupted = ending.outcome == CancelOutcome.CANCELLED and message.seen
  return is_interrupted and CancelOutcome.INTERRUPTED or ending.outcome --[[@as CancelOutcome]]
end

---@param tx Transaction
---@param message Message
---@param ending Ending
local function leave_state(tx, message, ending)
  if message.state == State.SCHEDULED or message.page then
    waiting.remove(tx, message)
  elseif message.state == State.DEAD then
    dead_letters.remove(tx, message)
  elseif message.state == State.LEASED then
    partition.note_revocation(tx)
    if ending.revocation then
      revocations.add(tx, ending.revocation, message)
    end
  end
end

-- Ends messages with different ids. Each one's `state` says what to take it out of, and is nil if the caller
-- has already done that.
---@param tx Transaction
---@param ended Message[]
---@param ending Ending
function endings.finish(tx, ended, ending)
  local keys, hooks, ids, has_progress = tx.keys, tx.hooks, {}, false
  for i = 1, #ended do
    local message = ended[i]
    ids[i], has_progress = message.id, has_progress or message.progress ~= nil
    leave_state(tx, message, ending)
    if message.damaged then
      damaged.note_removal(tx, message.id)
    end
    if message.expires then
      redis.call('ZREM', keys.expiry, message.member)
    end
    local is_remembered = ending.outcome and tx.settings.keep_done
    if not (is_remembered and hooks.keep_whole(tx, message, ending)) then
      if message.external or message.damaged then
        payloads.remove(tx, message)
      end
      if is_remembered then
        done.remember(tx, message.id, done.encode(message, endings.outcome(message, ending), tx.now), tx.now)
      end
    end
    hooks.on_finish(tx, message, ending)
    if ending.event then
      hooks.on_event(tx, ending.event, message, ending.actor)
    end
  end
  endings.finish_plain(tx, ids, ending.total, has_progress)
end

-- Returns whether even a plain message must go through `finish`. A setting that needs work for each message
-- that ends must make this true.
---@param tx Transaction
---@return boolean
function endings.need_message(tx)
  return tx.settings.keep_done ~= nil
end

-- Returns whether a plain message that ends leaves nothing behind, not even an event.
---@param tx Transaction
---@return boolean
function endings.leave_nothing(tx)
  return not (endings.need_message(tx) or tx.settings.keep_history)
end

-- The last step of `finish`. If endings leave nothing, it is the only one for a plain record that is in no
-- sorted set or lease any more, so Ack and Cancel need not decode most messages.
---@param tx Transaction
---@param ids string[]
---@param total string
---@param may_have_progress boolean
function endings.finish_plain(tx, ids, total, may_have_progress)
  if #ids > 0 then
    redis.call('HDEL', tx.keys.records, unpack(ids))
    if may_have_progress then
      redis.call('HDEL', tx.keys.progress, unpack(ids))
    end
    partition.count(tx, total, #ids)
  end
end

return endings
