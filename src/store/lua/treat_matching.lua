-- Purges or redrives the next messages of a walk. It leaves whatever was accepted, or died, after
-- the walk began, so that it ends however busy the queue is.
--
-- ARGV   4 to 6 as in `walk`   7  the terms of `treatment`   8  when the walk began, or 0 for now
-- Reply  { how many, when the walk began, the last position looked at or nil at the end }
-- Work   192 messages loaded, or 768 passed over; 4 MiB of bodies freed
local script = require('script')
local context = require('context')
local partition = require('partition')
local walk = require('walk')
local treatment = require('treatment')
local treat, began = treatment.by(ARGV[7]), tonumber(ARGV[8])

return script.run(function()
  began = began > 0 and began or partition.newest()
  local count, bytes = 0, 0
  local waits = walk.state == 'scheduled' or walk.state == 'leased'
  local reached = walk.each(waits and context.NEVER or began, function(message)
    if (message.sequence or 0) <= began then
      bytes = bytes + (message.apart and redis.call('HSTRLEN', context.keys.bodies, message.id) or 0)
      count = count + treat(message)
    end
    return bytes >= 4 * 2 ^ 20
  end)
  return { count, began, reached }
end)
