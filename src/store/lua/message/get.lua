-- Looks at one message.
--
-- ARGV   4  the id
-- Reply  its view, or nil
-- Work   one message
local transition = require('transition')
local messages = require('messages')
local done = require('done')
local view = require('view')
local id = ARGV[4]

return transition.run(function()
  if not messages.prepare({ id }, true) then
    return
  end
  local message = messages.find(id) or done.find(id)
  return message and view.of(message)
end)
