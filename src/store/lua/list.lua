-- Shows the next messages of a walk.
--
-- ARGV   4 to 6 as in `walk`   7  the most messages   8  the most bytes, which the last may pass
-- Reply  { { position, view }..., the last position looked at or nil at the end }
-- Work   192 messages loaded, or 768 passed over
local script = require('script')
local partition = require('partition')
local walk = require('walk')
local view = require('view')
local most, bytes = tonumber(ARGV[7]), tonumber(ARGV[8])

return script.run(function()
  local found = {}
  local reached = walk.each(partition.NEVER, function(message, position)
    local shown = view.of(message)
    found[#found + 1], bytes = { position, shown }, bytes - #shown[6] - #shown[7]
    return #found >= most or bytes <= 0
  end)
  return { found, reached }
end)
