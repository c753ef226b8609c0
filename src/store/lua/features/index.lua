-- Finds messages by group or by tag, in every state and in order of acceptance.
--
-- The index is one sorted set whose scores are all 0, so that it sorts by its members' bytes.
local write_buffer = require('core.write_buffer')
local index = {}

-- One message under one group or tag. Its `sequence` is the number that the message was accepted with.
---@class IndexEntry: Member
---@field member string The whole member of the index.

---@param name string
---@return string
function index.group_prefix(name)
  return IndexPrefix.GROUP .. name .. '/'
end

---@param tag string
---@return string
function index.tag_prefix(tag)
  return IndexPrefix.TAG .. tag .. '\255'
end

---@param tx Transaction
---@param key string
---@param member string
local function add_member(tx, key, member)
  write_buffer.add(tx, key, '0', member)
end

index.add_member = add_member

-- Calls `act(tx, key, entry)` for each member of the index that stands for a message.
---@param tx Transaction
---@param act function
---@param values RecordValues
---@param member string
function index.each_entry(tx, act, values, member)
  if values.accepted then
    member = Member.encode({ sequence = values.accepted, id = Member.id(member) })
  end
  if values.group then
    act(tx, tx.keys.index, index.group_prefix(values.group) .. member)
  end
  for i = 1, values.tags and #values.tags or 0 do
    act(tx, tx.keys.index, index.tag_prefix(values.tags[i]) .. member)
  end
end

---@param tx Transaction
---@param values RecordValues
---@param member string
function index.add(tx, values, member)
  index.each_entry(tx, add_member, values, member)
end

---@param tx Transaction
---@param values RecordValues
---@param member string
function index.remove(tx, values, member)
  index.each_entry(tx, write_buffer.remove, values, member)
end

-- Says whether a group is to be listed even while it has no messages.
---@param tx Transaction
---@param name string
---@param is_listed boolean
function index.mark_group(tx, name, is_listed)
  local act = is_listed and add_member or write_buffer.remove
  act(tx, tx.keys.index, index.group_prefix(name))
end

-- Returns up to `limit` entries under `prefix` that come after the Member `after`, and were accepted with a
-- number of at most `last`. It also returns their ids.
---@param tx Transaction
---@param prefix string
---@param after string
---@param last number
---@param limit number
---@return IndexEntry[]
---@return string[]
function index.read(tx, prefix, after, last, limit)
  local to = '(' .. prefix .. Member.encode({ sequence = last + 1, id = '' })
  local entries, ids = {}, {}
  for i, member in ipairs(write_buffer.range(tx, tx.keys.index, '(' .. prefix .. after, to, limit)) do
    ids[i] = Member.id(member, #prefix + 1)
    entries[i] = { member = member, sequence = Member.sequence(member, #prefix + 1), id = ids[i] }
  end
  return entries, ids
end

-- Returns `message` if it is the one that `entry` stands for. Otherwise the entry was left by a
-- damaged record, and is removed. A message in a damaged page cannot be compared, and counts as the one.
---@param tx Transaction
---@param entry IndexEntry
---@param message Message?
---@return Message?
function index.confirm(tx, entry, message)
  local number = message
    and (message.ended and (message.first_done or message.ended) or message.accepted or message.sequence)
  if message and (message.in_damaged_page or number == entry.sequence) then
    return message
  end
  write_buffer.remove(tx, tx.keys.index, entry.member)
end

-- Returns up to `limit` groups whose names start with `prefix` and come after the group `after`,
-- which may be ''. Groups sort as their names do with a slash at the end.
---@param tx Transaction
---@param prefix string
---@param after string
---@param limit number
---@return string[]
function index.groups(tx, prefix, after, limit)
  local names, to = {}, '(' .. IndexPrefix.GROUP .. prefix .. '\255'
  while #names < limit do
    -- The character 0 follows the slash, so this skips all the entries of `after`.
    local from = '[' .. IndexPrefix.GROUP .. (after == '' and prefix or after .. '0')
    local member = write_buffer.range(tx, tx.keys.index, from, to, 1)[1]
    if not member then
      break
    end
    after = string.match(member, '^.([^/]*)')
    names[#names + 1] = after
  end
  return names
end

return index
