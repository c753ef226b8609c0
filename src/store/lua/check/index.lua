-- Every entry of the index has its message, or its group's override.
local record = require('core.record')
local done_bodies = require('features.done_bodies')
local index = require('features.index')
local cache = require('features.groups.cache')
local page_index = require('features.packing.index')
local report = require('check.report')
local index_check = {}

---@param tx Transaction
---@param each_entry function
---@param message Message
---@param wanted string
---@return boolean
local function has_entry(tx, each_entry, message, wanted)
  local is_found = false
  each_entry(tx, function(_, _, entry)
    is_found = is_found or entry == wanted
  end, message, message.member)
  return is_found
end

---@param tx Transaction
---@param check Check
---@param entry string
function index_check.entry(tx, check, entry)
  local kind_at = string.sub(entry, 1, 1) == IndexPrefix.DONE and 2 or 1
  local separator = string.sub(entry, kind_at, kind_at) == IndexPrefix.GROUP and '/' or '\255'
  local member_at = (string.find(entry, separator, 2, true) or #entry) + 1
  if member_at > #entry then
    local group = cache.get(tx, string.sub(entry, 2, -2))
    report.expect(check, group.overrides ~= '' or group.endpoint, group.name, 'is listed, and has no override')
    return
  end
  local id = Member.id(entry, member_at)
  if kind_at > 1 then
    local kept = done_bodies.read(tx, id, redis.call('HGET', tx.keys.done, id) or '')
    local is_right = kept and has_entry(tx, done_bodies.each_entry, kept, entry)
    report.expect(check, is_right, id, 'has no done message with this group or tag')
    return
  end
  local bytes = redis.call('HGET', tx.keys.records, id)
  -- The tags of a packed message are compressed, so that one counts as right.
  local is_right = bytes and has_entry(tx, index.each_entry, record.decode(id, bytes), entry)
    or not bytes and page_index.find(tx, id)
  report.expect(check, is_right, id, 'has no message with this group or tag')
end

return index_check
