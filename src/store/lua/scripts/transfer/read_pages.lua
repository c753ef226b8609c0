-- Reads the next pages in due order.
--
-- Work: 8 pages.
local header = require('features.packing.header')
local pages = require('features.packing.pages')
local supplied = require('features.packing.supplied')

---@param tx Transaction
---@param args ReadPages
---@return PagesRead
return function(tx, args)
  local listings = redis.call('ZRANGE', tx.keys.page_order, '(' .. args.after, '+', 'BYLEX', 'LIMIT', '0', '8')
  local found = {}
  for i, listing in ipairs(listings) do
    local page = pages.read(tx, PageListing.number(listing), listing)
    found[i] = supplied.describe(tx, page, header.live_positions(page))
  end
  return { pages = found, after = listings[1] and pages.after_listing(listings[#listings]) }
end
