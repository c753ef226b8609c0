-- Stores pages, and keeps them in order. No two pages overlap in their range of sort keys.
--
-- `page-order` has a PageListing for each page, with a score of 0. `page-deadlines` says when to unpack a
-- page because it is half empty or a message expires. `damaged-pages` says when to try again to unpack a page
-- that has been set aside, which is then not in `page-order`.
--
-- A header counts only if it matches the page's listing. So a damaged header is found when it is next read, and
-- so is an older one from a backup.
local partition = require('core.partition')
local header = require('features.packing.header')
local stale = require('features.packing.stale')
local supplied = require('features.packing.supplied')
local totals = require('features.packing.totals')
local pages = {}
-- A half-empty page is rewritten this much later, by when a Purge would have emptied it.
local REWRITE_DELAY = 1e6
local DAMAGE_RETRY = 60e6

---@class Page
---@field listing? string Its PageListing, while it is in the order.
---@field is_set_aside? boolean
---@field has_changed? boolean

---@class Transaction
---@field pages? { loaded: table<number, Page>, has_damaged: boolean }

-- Returns the listing that matches a page's header.
---@param page Page
---@return string
function pages.listing_of(page)
  return PageListing.encode({
    last_key = header.sort_key(page, page.count), number = page.number, live = page.live,
    checksum = redis.sha1hex(page.header),
  })
end

-- Returns a bound that comes just after a listing, whatever its count and checksum are.
---@param listing string
---@return string
function pages.after_listing(listing)
  return string.sub(listing, 1, PageListing.LIVE_AT - 1) .. '\255'
end

-- Returns the listing in the order that has this page's last sort key and number.
---@param tx Transaction
---@param page Page
---@return string?
local function find_listing(tx, page)
  local to = pages.after_listing(pages.listing_of(page))
  return redis.call('ZRANGE', tx.keys.page_order, '[' .. string.sub(to, 1, -2), '(' .. to, 'BYLEX')[1]
end

---@param tx Transaction
---@param page Page
---@param at number
local function set_deadline(tx, page, at)
  redis.call('ZADD', tx.keys.page_deadlines, 'LT', int(at), int(page.number))
  partition.note_deadline(tx, at)
end

---@param tx Transaction
---@param page Page
local function remove_from_order(tx, page)
  redis.call('ZREM', tx.keys.page_deadlines, int(page.number))
  if page.listing then
    redis.call('ZREM', tx.keys.page_order, page.listing)
    page.listing = nil
  end
end

-- Takes a page that cannot be decoded out of the order, so that it holds nothing up.
---@param tx Transaction
---@param page Page
local function set_aside(tx, page)
  remove_from_order(tx, page)
  redis.call('ZADD', tx.keys.damaged_pages, int(tx.now + DAMAGE_RETRY), int(page.number))
  partition.note_deadline(tx, tx.now + DAMAGE_RETRY)
  page.is_set_aside = true
end

-- Reads a page once for each script, and changes nothing. Pass its `listing` if that is known.
---@param tx Transaction
---@param number number
---@param listing? string
---@return Page
function pages.read(tx, number, listing)
  tx.pages = tx.pages or { loaded = {}, has_damaged = redis.call('EXISTS', tx.keys.damaged_pages) == 1 }
  local page = tx.pages.loaded[number]
  if not page then
    page = header.read(number, redis.call('HGET', tx.keys.pages, number .. PagePart.HEADER) or '')
    page.listing, tx.pages.loaded[number] = listing or page.count > 0 and find_listing(tx, page) or nil, page
    page.is_set_aside = tx.pages.has_damaged and redis.call('ZSCORE', tx.keys.damaged_pages, int(number)) ~= false
    if page.count > 0 and not page.is_set_aside and page.listing ~= pages.listing_of(page) then
      header.distrust(page)
    end
  end
  return page
end

-- Like `read`, but sets the page aside if the server has failed to decode it.
---@param tx Transaction
---@param number number
---@param listing? string
---@return Page
function pages.load(tx, number, listing)
  local page = tx.pages and tx.pages.loaded[number] or pages.read(tx, number, listing)
  page.listing = listing or page.listing
  if tx.call.records ~= '' and supplied.get(tx).damaged[number] then
    set_aside(tx, page)
  elseif page.is_set_aside and page.listing then
    -- It was set aside while its header could not say where its listing was.
    remove_from_order(tx, page)
  end
  return page
end

-- Returns nil if the page has been set aside.
---@param tx Transaction
---@param listing string
---@return Page?
function pages.of_listing(tx, listing)
  local page = pages.load(tx, PageListing.number(listing), listing)
  return not page.is_set_aside and page or nil
end

-- Returns the first page that ends at or after a sort key, or nil. The key '' gives the first of all.
---@param tx Transaction
---@param sort_key string
---@return Page?
function pages.from(tx, sort_key)
  local listing = redis.call('ZRANGE', tx.keys.page_order, '[' .. sort_key, '+', 'BYLEX', 'LIMIT', '0', '1')[1]
  return listing and (pages.of_listing(tx, listing) or pages.from(tx, sort_key))
end

-- Returns the last page that ends before a sort key, or nil.
---@param tx Transaction
---@param sort_key string
---@return Page?
function pages.before(tx, sort_key)
  local listing =
    redis.call('ZRANGE', tx.keys.page_order, '(' .. sort_key, '-', 'BYLEX', 'REV', 'LIMIT', '0', '1')[1]
  return listing and (pages.of_listing(tx, listing) or pages.before(tx, sort_key))
end

-- This and the next are for a page that is in the order.
---@param page Page
---@return string
function pages.last_key(page)
  return PageListing.last_key(page.listing)
end

---@param page Page
---@return string
function pages.first_key(page)
  return page.count > 0 and header.sort_key(page, 1) or pages.last_key(page)
end

-- Returns the sort key of the earliest packed message and its page, or nil if there is none.
---@param tx Transaction
---@return string?
---@return Page?
function pages.earliest(tx)
  local page = pages.from(tx, '')
  if page then
    local position = header.next_live(page, 0)
    return position and header.sort_key(page, position) or pages.last_key(page), page
  end
end

-- Returns the earliest due time of a packed message, or NEVER.
---@param tx Transaction
---@return number
function pages.earliest_due(tx)
  local sort_key = pages.earliest(tx)
  return sort_key and SortKey.due(sort_key) or Limit.NEVER
end

-- Returns a number that no page has.
---@param tx Transaction
---@return number
function pages.next_number(tx)
  local last = partition.read_number(tx, Meta.LAST_PAGE) + 1
  redis.call('HSET', tx.keys.meta, Meta.LAST_PAGE, int(last))
  local number = last % 2 ^ 32
  return redis.call('HEXISTS', tx.keys.pages, number .. PagePart.HEADER) == 0 and number or pages.next_number(tx)
end

---@param tx Transaction
---@param page Page
---@param sign number
local function count_size(tx, page, sign)
  local data_bytes = redis.call('HSTRLEN', tx.keys.pages, page.number .. PagePart.DATA)
  totals.add(tx, 'page_bytes', sign * (#page.header + data_bytes))
  totals.add(tx, 'positions', sign * page.count)
  totals.add(tx, 'record_bytes', page.count > 0 and sign * page.head.record_bytes or 0)
end

-- Stores a new page. `expires` is the earliest expiry of its messages, if any has one.
---@param tx Transaction
---@param page Page
---@param data string
---@param expires number?
function pages.add(tx, page, data, expires)
  page.header = header.write(page)
  redis.call('HSET', tx.keys.pages, page.number .. PagePart.HEADER, page.header, page.number .. PagePart.DATA, data)
  redis.call('ZADD', tx.keys.page_order, '0', pages.listing_of(page))
  count_size(tx, page, 1)
  if expires then
    set_deadline(tx, page, expires)
  end
end

---@param tx Transaction
---@param page Page
function pages.delete(tx, page)
  count_size(tx, page, -1)
  remove_from_order(tx, page)
  stale.remove(tx, page.number)
  redis.call('HDEL', tx.keys.pages, page.number .. PagePart.HEADER, page.number .. PagePart.DATA)
  if page.is_set_aside then
    redis.call('ZREM', tx.keys.damaged_pages, int(page.number))
  end
  tx.pages.loaded[page.number] = nil
end

-- Replaces a page's data with one that has the same positions.
---@param tx Transaction
---@param page Page
---@param data string
function pages.replace_data(tx, page, data)
  count_size(tx, page, -1)
  redis.call('HSET', tx.keys.pages, page.number .. PagePart.DATA, data)
  count_size(tx, page, 1)
end

-- Marks one message as gone. Its bytes stay in the page until that is empty or is rewritten.
---@param tx Transaction
---@param page Page
---@param position number
function pages.remove_message(tx, page, position)
  if header.status(page, position) ~= PageStatus.GONE then
    header.mark_gone(page, position)
    page.has_changed = true
    if page.live == 0 then
      pages.delete(tx, page)
    end
  end
end

---@param tx Transaction
---@param page Page
local function save(tx, page)
  page.header = header.write(page)
  redis.call('HSET', tx.keys.pages, page.number .. PagePart.HEADER, page.header)
  if page.listing and redis.call('ZREM', tx.keys.page_order, page.listing) == 1 then
    redis.call('ZADD', tx.keys.page_order, '0', pages.listing_of(page))
    if 2 * page.live <= page.count then
      set_deadline(tx, page, tx.now + REWRITE_DELAY)
    end
  end
end

---@param tx Transaction
function pages.flush(tx)
  for _, page in pairs(tx.pages.loaded) do
    if page.has_changed then
      save(tx, page)
    end
  end
end

return pages
