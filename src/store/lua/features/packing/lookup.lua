-- The WaitingSet of packed messages. It finds and removes them by id, so that other modules can treat them
-- as any other.
local record = require('core.record')
local header = require('features.packing.header')
local index = require('features.packing.index')
local pages = require('features.packing.pages')
local stale = require('features.packing.stale')
local supplied = require('features.packing.supplied')
---@class PackedSet: WaitingSet
local lookup = {}

---@class RecordValues
---@field page? Page
---@field position? number

---@class Message
---@field in_damaged_page? boolean
---@field lacks_payload? boolean It has only what the page's header says.

---@param page Page
---@param position number
---@return boolean
local function is_readable(page, position)
  return not page.is_set_aside and header.status(page, position) ~= PageStatus.GONE
end

-- Makes sure that `find` can give the whole of each packed message among `ids`. That includes the payload
-- only if `with_payloads` is set. If this returns nil, the script must return at once, as `supplied`
-- explains. Otherwise it returns a table in which the position of each packed id is true.
---@param tx Transaction
---@param ids string[]
---@param with_payloads? boolean
---@return table<number, boolean>?
function lookup.prepare(tx, ids, with_payloads)
  index.preload(tx, ids)
  local is_packed, records = {}, supplied.get(tx).records
  for i = 1, #ids do
    local number, position = index.find(tx, ids[i])
    if number then
      local page = pages.load(tx, number)
      is_packed[i] = true
      if not is_readable(page, position) then
        if not page.is_set_aside then
          supplied.want(tx, page)
        end
      elseif (with_payloads or header.status(page, position) ~= PageStatus.PLAIN)
        and not records[header.sequence(page, position)]
      then
        supplied.want(tx, page, position)
      end
    end
  end
  return not supplied.are_missing(tx) and is_packed or nil
end

-- Returns the packed message with this id, or nil. Without `prepare`, it may have only what the page's
-- header says. That is enough to compare it with a receipt, but not to end it.
---@param tx Transaction
---@param id string
---@return Message?
function lookup.find(tx, id)
  local number, position = index.find(tx, id)
  if not number then
    return nil
  end
  local page = pages.load(tx, number)
  local status, due, sequence, created = header.status(page, position), 0, 0, 0
  if status ~= PageStatus.GONE then
    due, sequence, created = header.row(page, position)
  end
  local bytes, is_plain = supplied.get(tx).records[sequence], status == PageStatus.PLAIN
  local message = record.decode(id, bytes or record.encode({
    due = due, sequence = sequence, created = created, seen = not is_plain, external = not is_plain,
  }, ''))
  message.page, message.position = page, position
  if is_readable(page, position) then
    message.lacks_payload = not bytes
  else
    message.in_damaged_page, message.error = true, 'it is packed in page ' .. number .. ', which is damaged'
  end
  return message
end

---@param _ Transaction
---@param message Message
---@return boolean
function lookup.contains(_, message)
  return not message.in_damaged_page
end

-- Removes a packed message if its header says all about it and `is_allowed(tx, due, created)`. Returns
-- whether it did.
---@param tx Transaction
---@param id string
---@param is_allowed fun(tx: Transaction, due: number, created: number): boolean
---@return boolean
function lookup.remove_plain(tx, id, is_allowed)
  local number, position = index.find(tx, id)
  local page = number and pages.load(tx, number)
  if not page or page.is_set_aside or header.status(page, position) ~= PageStatus.PLAIN then
    return false
  end
  local due, _, created = header.row(page, position)
  if not is_allowed(tx, due, created) then
    return false
  end
  index.remove(tx, id)
  pages.remove_message(tx, page, position)
  return true
end

---@param tx Transaction
---@param message Message
function lookup.remove(tx, message)
  if message.tags or message.in_damaged_page then
    stale.add(tx, message.page.number, message.tags or stale.UNKNOWN_TAGS)
  end
  index.remove(tx, message.id)
  pages.remove_message(tx, message.page, message.position)
  message.page = nil
end

return lookup
