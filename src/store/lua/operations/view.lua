-- A message as Get and ListMessages show it.
local payloads = require('core.payloads')
local record = require('core.record')
local grouped = require('features.groups.waiting')
local holds = require('features.holds')
local windows = require('features.windows.definitions')
local view = {}

---@param tx Transaction
---@param message Message
---@param without_payload? boolean
---@return MessageView
function view.of(tx, message, without_payload)
  return {
    id = message.id,
    accepted = message.accepted or message.sequence,
    state = message.state,
    due = message.due,
    created = message.created,
    ended = message.died or message.ended,
    attempt = record.attempt(message),
    error = message.error,
    payload = without_payload and '' or payloads.read(tx, message),
    fields = message.fields,
    policy = message.policy,
    expires = holds.expiry(tx, message),
    seen = message.seen,
    is_first_in_group = message.group and grouped.holds_first_place(tx, message),
    is_kept = message.is_kept,
    deadline = message.state == State.SCHEDULED and not message.progress and message.deadline or nil,
    window = message.window and windows.get(tx, message.window.id),
  }
end

return view
