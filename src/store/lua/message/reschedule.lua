-- Moves a scheduled message.
--
-- ARGV   as in `countdown`, and   5  relative (B), due (I7)
-- Reply  as in `countdown`
-- Work   one message
local transition = require('transition')
local context = require('context')
local messages = require('messages')
local countdown = require('countdown')
local relative, due = struct.unpack('>BI7', ARGV[5])
local requested = relative == 1 and context.now + due or due

local function reschedule(message)
  if message.state ~= 'scheduled' then
    return 'state'
  end
  countdown.stop(message)
  countdown.renumber(message)
  messages.restart(message, requested)
  return 'ok'
end

return transition.run(function()
  return requested > context.now + context.HORIZON and { 'horizon', false } or countdown.run(reschedule)
end)
