-- How full Redis is. Scripts that end messages run even when it is full, so they must bound what they add.
local memory = {}

-- Returns Redis's memory as a share of its cap, or nil if it has none or does not say. It also returns the bytes
-- that are left. It is too slow for every call.
---@return number?
---@return number?
function memory.share_used()
  local info = redis.pcall('INFO', 'memory')
  local function number(name)
    return type(info) == 'string' and tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0
  end
  local used, cap = number('used_memory') - number('mem_not_counted_for_evict'), number('maxmemory')
  if cap > 0 then
    return used / cap, cap - used
  end
end

-- Redis is a little over its cap whenever it is full, which is no reason to give anything up.
memory.PAST_CAP = 1.05

---@return boolean
function memory.is_past_cap()
  return (memory.share_used() or 0) > memory.PAST_CAP
end

return memory
