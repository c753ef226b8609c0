-- Moves a scheduled message. It gets a new sequence number, which makes old receipts stale.
--
-- ARGV   4  the id
--        5  relative (B), due (I7)
-- Reply  { 'moved', due }, { 'missing', 0 }, { 'horizon', 0 }, or { the message's state, 0 }
-- Work   one message
local transition = require('transition')
local context = require('context')
local partition = require('partition')
local record = require('record')
local waiting = require('waiting')
local messages = require('messages')
local done = require('done')
local id = ARGV[4]
local relative, due = struct.unpack('>BI7', ARGV[5])
local keys, now = context.keys, context.now

return transition.run(function()
  local requested = relative == 1 and now + due or due
  if requested > now + context.HORIZON then
    return { 'horizon', 0 }
  end
  local message = messages.find(id) or done.find(id)
  if not message then
    return { 'missing', 0 }
  elseif message.state ~= 'scheduled' then
    return { message.state, 0 }
  end
  waiting.remove(message)
  if message.expires then
    redis.call('ZREM', keys.expiry, message.member)
  end
  if context.has_groups then
    require('attributes').keep_accepted(message)
  end
  message.sequence = partition.next_sequence()
  message.member = record.member(message.sequence, id)
  messages.restart(message, requested)
  return { 'moved', message.due }
end)
