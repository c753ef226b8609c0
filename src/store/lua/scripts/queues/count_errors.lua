-- Counts the next messages that match a filter by the pattern of their last error.
--
-- Work: 192 messages loaded, or 768 skipped.
local error_text = require('core.error_text')
local scan = require('operations.scan')

---@param tx Transaction
---@param args CountErrors
---@return ErrorCounts
return function(tx, args)
  local counts, by_pattern, by_error = {}, {}, {}
  local reached = scan.each(tx, args.filter, Limit.NEVER, function(message)
    local entry = by_error[message.error]
    if not entry then
      local pattern, headline = error_text.pattern(message.error), error_text.headline(message.error)
      headline = string.sub(headline, -#'…') == '…' and pattern or headline
      entry = by_pattern[pattern] or { pattern = pattern, headline = headline, count = 0 }
      counts[#counts + 1] = entry.count == 0 and entry or nil
      entry.headline = entry.headline == headline and headline or nil
      by_pattern[pattern], by_error[message.error] = entry, entry
    end
    entry.count = entry.count + 1
    return false
  end)
  return { counts = counts, reached = reached }
end
