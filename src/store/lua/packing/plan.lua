-- Takes one step of packing. A pass comes first, so that what one rewrite has unpacked is packed again
-- before the next begins. That keeps the memory that rewrites need small.
--
-- Reply  nil if there is nothing to do, and otherwise { ids, records } of a run to make a page of. The run
--        is empty if the step did something else.
-- Work   one page, or 512 messages skipped
local transition = require('transition')
local context = require('context')
local partition = require('partition')
local passes = lazy_require('packing/passes')
local pages = lazy_require('packing/pages')
local runs = lazy_require('packing/runs')
local unpacking = lazy_require('packing/unpacking')

local keys = context.keys

return transition.run(function()
  if not partition.pack_after then
    return nil
  end
  local cursor, merged_until = passes.cursor()
  if cursor then
    local ids, records = runs.next(cursor, merged_until)
    return { ids or {}, records or {} }
  end
  local number = context.scored_until(keys.page_deadlines, context.now, 1)[1]
    or context.scored_until(keys.damaged_pages, context.now, 1)[1]
  return number and unpacking.page(pages.load(tonumber(number))) and { {}, {} }
end)
