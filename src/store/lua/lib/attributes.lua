-- A message's group, priority and tags, which are tagged fields of its record.
--
-- field  1  the group   2  the level (B), which is 3 minus the priority   3  a tag, once for each
--        4  the sequence number that it was accepted with (I7), if Reschedule has changed that
local attributes = { LEVELS = 5, NORMAL_LEVEL = 3 }
local GROUP, LEVEL, TAG, ACCEPTED = 1, 2, 3, 4
local unpack_struct = struct.unpack

-- Sets `group`, `level`, `tags` and `accepted` from `message.fields`, each if it is there. A message
-- that has a priority and no group gets the group '', since it waits as those of a group do.
function attributes.read(message)
  local fields, at = message.fields, 1
  while at <= #fields do
    local field, value
    field, value, at = unpack_struct('>BHc0', fields, at)
    if field == GROUP then
      message.group, message.level = value, message.level or attributes.NORMAL_LEVEL
    elseif field == LEVEL then
      message.group, message.level = message.group or '', string.byte(value)
      assert(message.level >= 1 and message.level <= attributes.LEVELS)
    elseif field == TAG then
      message.tags = message.tags or {}
      message.tags[#message.tags + 1] = value
    elseif field == ACCEPTED then
      message.accepted = unpack_struct('>I7', value)
    end
  end
  return message
end

-- Keeps a message's uid and its place in the index. Call it before changing the sequence number.
function attributes.keep_accepted(message)
  if not message.accepted then
    message.accepted = message.sequence
    message.fields = (message.fields or '') .. struct.pack('>BHI7', ACCEPTED, 7, message.accepted)
  end
end

return attributes
