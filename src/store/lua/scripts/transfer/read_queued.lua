-- Reads the next copies of dead letters that wait, or the next digests whose items' ids have yet to be forgotten.
--
-- Work: 128 of them, and 256 KiB or one of them.
local sorted_sets = require('core.sorted_sets')
local dead_copies = require('features.dead_copies')

---@param tx Transaction
---@param member string
---@return string[]
local function item_ids(tx, member)
  local number = int(EndedDigest.number(member))
  return redis.call('ZRANGE', tx.keys.item_ids, number, number, 'BYSCORE')
end

---@param tx Transaction
---@param args ReadQueued
---@return QueuedRead[]
return function(tx, args)
  local key, found, bytes = args.of_digests and tx.keys.ended_digests or tx.keys.dead_copies, {}, 0
  -- No member lies between one and itself with a zero byte after it.
  local first = sorted_sets.rank_of(key, args.after_score, args.after_member .. '\0')
  local rows = redis.call('ZRANGE', key, int(first), int(first + 127), 'WITHSCORES')
  for i = 1, #rows, 2 do
    local values = args.of_digests and item_ids(tx, rows[i]) or { dead_copies.read(tx, rows[i]) }
    found[#found + 1] = { member = rows[i], score = tonumber(rows[i + 1]), values = values }
    bytes = bytes + #values * math.max(#(values[1] or ''), 64)
    if bytes >= 2 ^ 18 then
      break
    end
  end
  return found
end
