-- Says whether a message matches the filter of a listing, Purge or Redrive.
local error_text = require('core.error_text')
local filter = {}

---@param wanted ScanFilter
---@return boolean
function filter.is_indexed(wanted)
  return (wanted.group or wanted.tag) ~= nil
end

---@param wanted ScanFilter
---@param id string
---@return boolean
function filter.matches_id(wanted, id)
  return string.sub(id, 1, #wanted.id_prefix) == wanted.id_prefix
end

-- Checks all but the id and the tag. A held message counts as due last.
---@param wanted ScanFilter
---@param message Message
---@return boolean
function filter.matches(wanted, message)
  local due = message.hold and Limit.NEVER - 1 or message.due
  return (not wanted.state or message.state == wanted.state or message.damaged == true)
    and (not wanted.group or message.group == wanted.group)
    and string.find(message.error, wanted.error_contains, 1, true) ~= nil
    and due >= wanted.due_after and due < wanted.due_before
    and (not wanted.error_pattern or error_text.pattern(message.error) == wanted.error_pattern)
end

return filter
