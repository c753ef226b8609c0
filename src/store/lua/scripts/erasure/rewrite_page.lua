-- Gives a page data that lacks the messages which are gone, unless another has gone since it was read.
--
-- Work: one page.
local pages = require('features.packing.pages')
local stale = require('features.packing.stale')

---@param tx Transaction
---@param args RewritePage
return function(tx, args)
  local page = tx.uses.packing and pages.read(tx, args.number)
  if page and page.header == args.header then
    if args.data then
      pages.replace_data(tx, page, args.data)
    end
    stale.remove(tx, args.number)
  end
end
