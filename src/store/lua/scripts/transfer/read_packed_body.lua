-- Reads the payload of a message that was packed when its page was read, if it still is.
local header = require('features.packing.header')
local index = require('features.packing.index')
local pages = require('features.packing.pages')

---@param tx Transaction
---@param args ReadPackedBody
---@return string?
return function(tx, args)
  local number, position = index.find(tx, args.id)
  local page = number and pages.read(tx, number)
  local is_same = page and header.status(page, position) ~= PageStatus.GONE
    and header.sequence(page, position) == args.sequence
  return is_same and (redis.call('HGET', tx.keys.bodies, args.id) or '') or nil
end
