-- Undoes a claim whose messages reached no subscriber. They use no attempt, and do not count as
-- seen.
--
-- ARGV   4  the lease id
-- Reply  nil
-- Work   one lease, 256 messages
local transition = require('transition')
local partition = require('partition')
local messages = require('messages')
local waiting = require('waiting')
local leases = require('leases')
local lapsed_leases = require('lapsed_leases')
local lease_id = ARGV[4]

return transition.run(function()
  local lease = leases.load(lease_id)
  lease.event = 'c'
  for _, entry in ipairs(leases.entries(lease)) do
    local message = lapsed_leases.take_back(lease, entry)
    if message and partition.keep_history then
      require('history').retract_delivery(message.id)
    end
    if message and not messages.expire(message) then
      waiting.add(message, true)
    end
  end
end)
