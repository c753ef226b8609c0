-- The tags of every ended id are in the index and will be forgotten, and every stale page exists.
local ended_tags = require('features.ended_tags')
local messages = require('check.messages')
local report = require('check.report')
local erasure = {}

---@param tx Transaction
---@param check Check
---@param id string
---@param bytes string
function erasure.ended_tags(tx, check, id, bytes)
  report.expect(check, report.score(tx.keys.ended_times, id), id, 'would never be forgotten')
  ended_tags.each_member(tx, function(_, key, member)
    report.expect(check, report.score(key, member), id, 'is missing from the index of a tag')
  end, id, EndedTags.decode(bytes).tags)
end

---@param tx Transaction
---@param check Check
---@param member string
function erasure.ended_member(tx, check, member)
  local tag, id = string.match(member, '^([^\255]*\255)(.*)$')
  local entry = ended_tags.read(tx, id)
  local has_tag = entry and string.find('\255' .. entry.tags, '\255' .. tag, 1, true)
  report.expect(check, has_tag, id, 'has no ended message with this tag')
end

---@param tx Transaction
---@param check Check
---@param id string
---@param time number
function erasure.ended_time(tx, check, id, time)
  report.expect(check, report.has_field(tx.keys.ended_tags, id), id, 'has no tags')
  report.expect(check, messages.is_swept_by(tx, time + ended_tags.keep(tx)), id, 'would be forgotten late')
end

---@param tx Transaction
---@param check Check
---@param member string
function erasure.stale_page(tx, check, member)
  local is_by_page = string.sub(member, 1, 1) == StalePrefix.PAGE
  local number = PageNumber.number(member, is_by_page and 2 or #member - PageNumber.BYTES + 1)
  report.expect(check, report.has_field(tx.keys.pages, number .. PagePart.HEADER), 'page ' .. number, 'is missing')
end

return erasure
