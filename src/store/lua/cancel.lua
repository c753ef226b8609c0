-- Removes messages in any state.
--
-- ARGV   4...  ids
-- Reply  a character for each: c cancelled, i interrupted, a already done, n not found
-- Work   256 messages
local script = require('script')
local partition = require('partition')
local messages = require('messages')
local done = require('done')

return script.run(function()
  local outcomes = {}
  for i = 4, #ARGV do
    local message = messages.find(ARGV[i])
    local outcome
    if message then
      outcome = message.seen and 'i' or 'c'
      messages.remove(message)
      done.remember(message, outcome)
      partition.count('cancelled', 1)
    else
      local ended = done.find(ARGV[i])
      outcome = ended and ended.outcome or 'n'
    end
    outcomes[i - 3] = outcome
  end
  return table.concat(outcomes)
end)
