-- What Reschedule, Hold and Resume share.
--
-- Only the server can count the hours of a window. For a message that has one, the outcome is NEEDS_PLAN
-- until the call is repeated with a plan that was made for the message as it is.
local partition = require('core.partition')
local record = require('core.record')
local waiting = require('core.waiting')
local open_digests = require('features.digests.open')
local stored = require('operations.stored')
local view = require('operations.view')
local countdown = {}

---@param message Message
---@return string
local function version(message)
  return SortKey.encode(message --[[@as SortKey]])
end

-- Returns the time that a change counts from. If the clock has gone back since a Hold, the message must
-- not become due sooner than it was.
---@param tx Transaction
---@param message Message
---@return number
function countdown.start(tx, message)
  return math.max(tx.now, message.hold and message.hold.since or 0)
end

-- Returns whether a message has a window, and no plan for it as it is now.
---@param tx Transaction
---@param message Message
---@param plan WindowPlan?
---@return boolean
function countdown.needs_plan(tx, message, plan)
  local is_current = plan and plan.version == version(message) and plan.start <= countdown.start(tx, message)
  return message.window ~= nil and not is_current
end

-- Returns what the plan has worked out for a message, unless that has no window.
---@param message Message
---@param plan WindowPlan?
---@return number?
function countdown.planned(message, plan)
  return message.window and plan and plan.micros
end

-- Calls `change` on the message of the call, and makes the reply.
---@param tx Transaction
---@param target CountdownTarget
---@param change fun(message: Message): CountdownOutcome
---@return CountdownReply?
function countdown.run(tx, target, change)
  if not stored.prepare(tx, { target.id }, true) then
    return nil
  end
  local message = stored.find(tx, target.id, target.accepted)
  if not message then
    return { outcome = CountdownOutcome.MISSING }
  end
  local outcome = change(message)
  return {
    outcome = outcome, view = view.of(tx, message, true), version = version(message),
    start = countdown.start(tx, message),
  }
end

-- Takes a scheduled message out of its sorted sets.
---@param tx Transaction
---@param message Message
function countdown.stop(tx, message)
  waiting.remove(tx, message)
  if message.expires then
    redis.call('ZREM', tx.keys.expiry, message.member)
  end
  if message.has_items then
    open_digests.note_change(tx, message)
  end
end

-- Gives a stopped message a new sequence number, which makes its old receipts stale. It keeps its uid and its
-- place in the index, and loses its deadline.
---@param tx Transaction
---@param message Message
function countdown.renumber(tx, message)
  message.accepted, message.deadline = message.accepted or message.sequence, nil
  record.update_fields(message)
  message.sequence = partition.next_sequence(tx)
  message.member = Member.encode(message --[[@as Member]])
end

return countdown
