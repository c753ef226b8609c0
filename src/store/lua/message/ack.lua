-- Removes messages whose work is done, even if their lease has ended.
--
-- ARGV   4     a delivery tag for each receipt: lease id (c12), index (B) and sequence (I7)
--        5...  the message id for each receipt
-- Reply  a character for each: y removed, n stale
-- Work   256 messages
local transition = require('transition')
local acknowledge = require('acknowledge')

return transition.run(function()
  return acknowledge.all(ARGV[4], 4)
end)
