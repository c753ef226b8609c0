-- Shows a tagged message that has ended, from its remembered id or from its history.
local record = require('core.record')
local ended_tags = require('features.ended_tags')
local history = require('features.history')
local stored = require('operations.stored')
local ended = {}

-- The API has no state for these endings, so they count as cancelled and the error says more.
local REASONS = {
  [EventKind.EXPIRED] = 'it has expired', [EventKind.PURGED] = 'it was purged',
  [EventKind.REPLACED] = 'it was replaced',
}

---@param message Fields
---@param tag string
---@return boolean
function ended.has_tag(message, tag)
  for _, one in ipairs(message.tags or {}) do
    if one == tag then
      return true
    end
  end
  return false
end

---@param tx Transaction
---@param id string
---@param time number
---@return Message?
local function from_history(tx, id, time)
  local events, message = tx.settings.keep_history and history.read(tx, id) or '', nil
  local event, at = HistoryEvent.try_decode(events, 1)
  while event and event.time <= time do
    message = message or record.blank(id)
    if message.created == 0 or event.kind == EventKind.SCHEDULED then
      message.created = event.time
    end
    message.state = event.kind == EventKind.ACKNOWLEDGED and State.DONE or State.CANCELLED
    message.due, message.attempts, message.error = event.due, event.attempt, REASONS[event.kind] or ''
    event, at = HistoryEvent.try_decode(events, at)
  end
  return message
end

-- Returns nil if nothing is left of it, or if the index of tags has a message with this id and tag.
---@param tx Transaction
---@param id string
---@param tag string
---@return Message?
function ended.find(tx, id, tag)
  local entry, now = ended_tags.read(tx, id), stored.find(tx, id)
  if not entry or now and ended.has_tag(now, tag) then
    return nil
  end
  local message = now and now.ended and not now.is_kept and now.created <= entry.ended and now
    or from_history(tx, id, entry.ended)
  if message then
    message.tags = { tag }
    record.update_fields(message)
  end
  return message
end

return ended
