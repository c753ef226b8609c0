-- Purges or redrives messages by id.
--
-- ARGV   4  the terms of `treatment`   5...  ids
-- Reply  a character for each: y counted, n not
-- Work   256 messages
local script = require('script')
local messages = require('messages')
local treatment = require('treatment')
local treat = treatment.by(ARGV[4])

return script.run(function()
  local replies = {}
  for i = 5, #ARGV do
    local message = messages.find(ARGV[i])
    replies[i - 4] = message and treat(message) == 1 and 'y' or 'n'
  end
  return table.concat(replies)
end)
