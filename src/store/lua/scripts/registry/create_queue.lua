-- Creates a queue, unless it exists. Its generation follows the clock, and is higher than any before.
local definitions = require('operations.definitions')

---@param registry Registry
---@param args CreateQueue
---@return RegistryReply
return function(registry, args)
  local keys = registry.keys
  local existing = redis.call('HGET', keys.queues, args.change.name)
  local sources = CopiesField.SOURCES_OF .. args.change.name
  if existing then
    return { entry = existing }
  elseif args.only_if_target and redis.call('HEXISTS', keys.copies, sources) == 0 then
    return {}
  end
  local generation = math.max(registry.now, (tonumber(redis.call('HGET', keys.meta, Meta.GENERATION)) or 0) + 1)
  redis.call('HSET', keys.meta, Meta.FORMAT, int(Store.FORMAT), Meta.GENERATION, int(generation))
  return definitions.store(registry, args.change, generation, 1)
end
