-- Reads the sorted set `due` by SortKey, in order to compare it with the pages.
local sorted_sets = require('core.sorted_sets')
local unpacked = {}

---@param tx Transaction
---@param member string
---@return string
function unpacked.sort_key(tx, member)
  return SortKey.encode({ due = redis.call('ZSCORE', tx.keys.due, member), sequence = Member.sequence(member) })
end

-- Counts the members that come before a sort key, which may have more bytes after it.
---@param tx Transaction
---@param sort_key string
---@return number
function unpacked.rank(tx, sort_key)
  return sorted_sets.rank_of(tx.keys.due, Place.due(sort_key), Place.member(sort_key))
end

-- Returns up to `limit` members from one sort key on, and before another if that is given.
---@param tx Transaction
---@param from string
---@param to string?
---@param limit number
---@return string[]
function unpacked.between(tx, from, to, limit)
  local first = unpacked.rank(tx, from)
  local after = math.min(first + limit, to and unpacked.rank(tx, to) or math.huge)
  return after > first and redis.call('ZRANGE', tx.keys.due, int(first), int(after - 1)) or {}
end

-- Removes `members` if they are the next from a sort key on, and returns whether it did. That takes a few
-- commands, in place of one for each member.
---@param tx Transaction
---@param sort_key string
---@param members string[]
---@return boolean
function unpacked.remove_run(tx, sort_key, members)
  local first = unpacked.rank(tx, sort_key)
  local found = redis.call('ZRANGE', tx.keys.due, int(first), int(first + #members - 1))
  for i = 1, #members do
    if found[i] ~= members[i] then
      return false
    end
  end
  return #members > 0 and redis.call('ZREM', tx.keys.due, unpack(members)) > 0
end

return unpacked
