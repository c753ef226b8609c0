-- Looks at one message.
--
-- ARGV   4  the id
-- Reply  its view, or nil
-- Work   one message
local script = require('script')
local messages = require('messages')
local done = require('done')
local view = require('view')
local id = ARGV[4]

return script.run(function()
  local message = messages.find(id) or done.find(id)
  return message and view.of(message)
end)
