-- Unpacks the first page if it is nearly due, or if packing has been turned off. Redis refuses this
-- script while it is full, and claims then unpack only what they need.
--
-- Reply  1 if it unpacked a page, else 0
-- Work   one page
local transition = require('transition')
local context = require('context')
local partition = require('partition')
local unpacking = lazy_require('packing/unpacking')

return transition.run(function()
  if not partition.pack_after then
    return 0
  end
  local time, page = unpacking.next_time()
  return time <= context.now and unpacking.page(page) and 1 or 0
end)
