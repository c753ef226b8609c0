-- The error that is kept for the status of a partition or a group. It may quote its message, so Erase must be able
-- to tell whether that had a tag.
local error_text = require('core.error_text')
local latest_error = {}

local HASH_BYTES = 6

---@param tag string
---@return string
local function hash(tag)
  return string.sub(redis.sha1hex(tag), 1, HASH_BYTES)
end

---@param record FailureRun|GroupFailure
---@param message Message
function latest_error.set(record, message)
  record.error, record.tag_hashes = error_text.headline(message.error), ''
  for _, tag in ipairs(message.tags or {}) do
    record.tag_hashes = record.tag_hashes .. hash(tag)
  end
end

-- Removes the error if its message may have had the tag, and returns whether it did.
---@param record FailureRun|GroupFailure
---@param tag string
---@return boolean
function latest_error.erase(record, tag)
  local has_tag = string.find(record.tag_hashes, hash(tag), 1, true) ~= nil
  if has_tag then
    record.error, record.tag_hashes = '(the error has been erased)', ''
  end
  return has_tag
end

return latest_error
