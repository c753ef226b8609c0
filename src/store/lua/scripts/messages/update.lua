-- Gives a scheduled, held or dead message a new payload, unless that has changed since the server read it.
--
-- Work: one message.
local messages = require('core.messages')
local partition = require('core.partition')
local payloads = require('core.payloads')
local record = require('core.record')
local waiting = require('core.waiting')
local dead_copies = require('features.dead_copies')
local stored = require('operations.stored')
local view = require('operations.view')

local CAN_CHANGE = { [State.SCHEDULED] = true, [State.HELD] = true, [State.DEAD] = true }

---@param tx Transaction
---@param message Message
---@param payload string
local function replace_payload(tx, message, payload)
  local was_packed, due = message.page ~= nil, message.due
  if was_packed then
    waiting.remove(tx, message)
  elseif tx.uses.dead_copies then
    dead_copies.detach(tx, message)
  end
  payloads.remove(tx, message)
  -- The due time of a retry belongs in the message's progress, not in its record.
  message.due = RecordHead.due(message.bytes)
  message.bytes, message.payload_at, message.external, message.is_updated = payload, 1, nil, true
  record.update_fields(message)
  if was_packed then
    messages.put_back(tx, message)
  else
    messages.save_record(tx, message)
  end
  message.due = due
end

---@param tx Transaction
---@param args Update
---@return UpdateReply?
return function(tx, args)
  if not stored.prepare(tx, { args.id }, true) then
    return nil
  end
  local message = stored.find(tx, args.id, args.accepted)
  if not message then
    return { outcome = CountdownOutcome.MISSING }
  elseif not CAN_CHANGE[message.state] or message.damaged or message.in_damaged_page then
    return { outcome = CountdownOutcome.WRONG_STATE, view = view.of(tx, message, true) }
  end
  local version = redis.sha1hex(payloads.read(tx, message))
  if version ~= args.version then
    return { outcome = CountdownOutcome.NEEDS_PLAN, view = view.of(tx, message), version = version }
  end
  replace_payload(tx, message, args.payload)
  tx.hooks.on_event(tx, EventKind.UPDATED, message)
  partition.count(tx, Total.UPDATED, 1)
  return { outcome = CountdownOutcome.DONE, view = view.of(tx, message, true) }
end
