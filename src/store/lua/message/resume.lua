-- Makes a held message due after the time that remained.
--
-- ARGV   as in `countdown`
-- Reply  as in `countdown`
-- Work   one message
local transition = require('transition')
local context = require('context')
local countdown = require('countdown')

local function resume(message)
  if message.state ~= 'held' then
    return 'ok'
  end
  countdown.resume(message, context.now + message.remaining)
  return 'ok'
end

return transition.run(function()
  return countdown.run(resume)
end)
