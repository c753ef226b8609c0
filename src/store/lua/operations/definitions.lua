-- Changes a queue's entry in the registry.
local definitions = {}

local MAX_QUEUES_IN_PATH = 1000

-- Returns the stored entry if it still has the generation and revision that the caller read.
---@param registry Registry
---@param change RegistryChange
---@return DefinitionEntry?
function definitions.expected(registry, change)
  local entry = DefinitionEntry.try_decode(redis.call('HGET', registry.keys.queues, change.name))
  local read = DefinitionEntry.decode(change.entry)
  return entry and entry.generation == read.generation and entry.revision == read.revision and entry or nil
end

-- Returns a queue that would be both a source and a target of copies after this change.
---@param registry Registry
---@param change RegistryChange
---@return string?
local function chained(registry, change)
  for target in string.gmatch(change.copy_to, '%S+') do
    if redis.call('HEXISTS', registry.keys.copies, CopiesField.SOURCES_OF .. change.name) == 1 then
      return change.name
    elseif redis.call('HEXISTS', registry.keys.copies, target) == 1 then
      return target
    end
  end
end

-- Returns whether a copy could come back to the queue after this change, or there are too many queues to tell.
---@param registry Registry
---@param change RegistryChange
---@return boolean
local function closes_cycle(registry, change)
  local reached, is_reached = {}, {}
  local function follow(copy_to, copy_dead_to)
    for name in string.gmatch((copy_to or '') .. ' ' .. (copy_dead_to or ''), '%S+') do
      reached[#reached + 1], is_reached[name] = not is_reached[name] and name or nil, true
    end
  end
  follow(change.copy_to, change.copy_dead_to)
  for count, name in ipairs(reached) do
    if name == change.name or count > MAX_QUEUES_IN_PATH then
      return true
    end
    follow(unpack(redis.call('HMGET', registry.keys.copies, name, CopiesField.DEAD_TARGET_OF .. name)))
  end
  return false
end

-- Changes the number of queues that copy to `target`.
---@param registry Registry
---@param target string
---@param amount number
local function count_sources(registry, target, amount)
  local key, field = registry.keys.copies, CopiesField.SOURCES_OF .. target
  local count = (tonumber(redis.call('HGET', key, field)) or 0) + amount
  if count > 0 then
    redis.call('HSET', key, field, int(count))
  else
    redis.call('HDEL', key, field)
  end
end

---@param registry Registry
---@param name string
---@param copy_to string
---@param copy_dead_to? string
function definitions.record_copies(registry, name, copy_to, copy_dead_to)
  local key = registry.keys.copies
  for target in string.gmatch(redis.call('HGET', key, name) or '', '%S+') do
    count_sources(registry, target, -1)
  end
  redis.call('HDEL', key, name, CopiesField.DEAD_TARGET_OF .. name)
  if copy_dead_to then
    redis.call('HSET', key, CopiesField.DEAD_TARGET_OF .. name, copy_dead_to)
  end
  for target in string.gmatch(copy_to, '%S+') do
    count_sources(registry, target, 1)
    redis.call('HSET', key, name, copy_to)
  end
end

-- Stores the settings of a change under the given numbers, unless that would make a chain or a cycle.
---@param registry Registry
---@param change RegistryChange
---@param generation number
---@param revision number
---@return RegistryReply
function definitions.store(registry, change, generation, revision)
  local in_chain = chained(registry, change)
  if in_chain then
    return { chained = in_chain }
  elseif closes_cycle(registry, change) then
    return { is_cycle = true }
  end
  local entry = DefinitionEntry.decode(change.entry)
  entry.generation, entry.revision = generation, revision
  local bytes = DefinitionEntry.encode(entry)
  definitions.record_copies(registry, change.name, change.copy_to, change.copy_dead_to)
  redis.call('ZADD', registry.keys.names, '0', change.name)
  redis.call('HSET', registry.keys.queues, change.name, bytes)
  return { has_changed = true, entry = bytes }
end

return definitions
