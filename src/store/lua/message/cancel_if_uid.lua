-- Removes a message, unless its id has been used again.
--
-- ARGV   4  the id   5  the sequence number that the message was accepted with
-- Reply  a character, as from `cancel`
-- Work   one message
local transition = require('transition')
local messages = require('messages')
local done = require('done')
local cancellation = require('cancellation')

return transition.run(function()
  if not messages.prepare({ ARGV[4] }) then
    return
  end
  local message = messages.find(ARGV[4]) or done.find(ARGV[4])
  if not (message and messages.has_uid(message, ARGV[5])) then
    return 'n'
  end
  return message.outcome or cancellation.apply(message)
end)
