-- Lists the pages whose data still has a tagged message that is gone, so that Erase can have them rewritten.
local stale = { UNKNOWN_TAGS = { '' } }

---@param tx Transaction
---@param number number
---@param tags string[]
function stale.add(tx, number, tags)
  local page = PageNumber.encode({ number = number })
  for _, tag in ipairs(tags) do
    redis.call('ZADD', tx.keys.stale_pages,
      '0', StalePrefix.TAG .. tag .. '\255' .. page, '0', StalePrefix.PAGE .. page .. tag)
  end
end

-- Returns the number of a page that may still have a message with this tag, if any does.
---@param tx Transaction
---@param tag string
---@return number?
function stale.find(tx, tag)
  for _, one in ipairs({ tag, stale.UNKNOWN_TAGS[1] }) do
    local prefix = StalePrefix.TAG .. one .. '\255'
    local member = redis.call('ZRANGE', tx.keys.stale_pages, '(' .. prefix, '+', 'BYLEX', 'LIMIT', '0', '1')[1]
    if member and string.sub(member, 1, #prefix) == prefix then
      return PageNumber.number(member, #prefix + 1)
    end
  end
end

-- Call this when a page has been rewritten or deleted.
---@param tx Transaction
---@param number number
function stale.remove(tx, number)
  local key, page = tx.keys.stale_pages, PageNumber.encode({ number = number })
  local prefix = StalePrefix.PAGE .. page
  for _, member in ipairs(redis.call('ZRANGE', key, '[' .. prefix, '(' .. prefix .. '\255', 'BYLEX')) do
    redis.call('ZREM', key, member, StalePrefix.TAG .. string.sub(member, #prefix + 1) .. '\255' .. page)
  end
end

return stale
