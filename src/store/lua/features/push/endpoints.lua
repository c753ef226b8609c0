-- Stores the endpoints of a push queue. An endpoint has its group's name, or '' if it is the queue's.
-- The sorted set `failing-endpoints` says since when each has been failing.
local endpoint_health = require('features.endpoint_health')
local cache = require('features.groups.cache')
local endpoints = { QUEUE = '' }

---@class Transaction
---@field queue_endpoint? { health: Health, has_changed?: boolean }

-- Returns an endpoint's health, or false for a group that has no endpoint.
---@param tx Transaction
---@param name string
---@return Health|false
function endpoints.get(tx, name)
  if name ~= endpoints.QUEUE then
    return cache.get(tx, name).endpoint
  end
  tx.queue_endpoint = tx.queue_endpoint
    or { health = endpoint_health.decode(tx, redis.call('HGET', tx.keys.endpoints, EndpointPart.HEALTH)) }
  return tx.queue_endpoint.health
end

-- Like `get`, for a caller that is about to change it.
---@param tx Transaction
---@param name string
---@return Health|false
function endpoints.edit(tx, name)
  if name ~= endpoints.QUEUE then
    return cache.edit(tx, name).endpoint
  end
  local endpoint = endpoints.get(tx, name)
  tx.queue_endpoint.has_changed = true
  return endpoint
end

-- Returns '' if there is no such endpoint.
---@param tx Transaction
---@param name string
---@return string
function endpoints.settings(tx, name)
  return tx.uses.push and redis.call('HGET', tx.keys.endpoints, name) or ''
end

---@param tx Transaction
---@param name string
---@return string
function endpoints.last_error(tx, name)
  return redis.call('HGET', tx.keys.endpoints, name .. EndpointPart.ERROR) or ''
end

---@param tx Transaction
---@param name string
---@param text string
---@param is_failing boolean
function endpoints.set_error(tx, name, text, is_failing)
  redis.call('HSET', tx.keys.endpoints, name .. EndpointPart.ERROR, text)
  if is_failing then
    redis.call('ZADD', tx.keys.failing_endpoints, 'NX', int(tx.now), name)
  end
end

---@param tx Transaction
---@param name string
function endpoints.clear_error(tx, name)
  redis.call('HDEL', tx.keys.endpoints, name .. EndpointPart.ERROR)
  redis.call('ZREM', tx.keys.failing_endpoints, name)
end

-- Ends the pause that an endpoint has asked for, if there is one.
---@param tx Transaction
---@param name string
function endpoints.end_pause(tx, name)
  local endpoint = endpoints.get(tx, name)
  if endpoint and endpoint_health.has_asked_for_pause(tx, endpoint) then
    endpoints.edit(tx, name)
    endpoint.pause, endpoint.retry_at = 0, 0
    if not endpoint_health.is_failing(endpoint) then
      redis.call('ZREM', tx.keys.failing_endpoints, name)
    end
  end
end

-- Stores new settings, or removes the endpoint if they are '', and forgets its past failures. For a
-- group, the caller replaces the health in its state.
---@param tx Transaction
---@param name string
---@param settings string
function endpoints.replace(tx, name, settings)
  endpoints.clear_error(tx, name)
  redis.call('HDEL', tx.keys.endpoints, name, name .. EndpointPart.HEALTH)
  if settings ~= '' then
    redis.call('HSET', tx.keys.endpoints, name, settings)
    if name == endpoints.QUEUE then
      tx.queue_endpoint = { health = endpoint_health.new(tx.now), has_changed = true }
    end
  end
end

-- Gives an endpoint that has just been set the health that it had in another store.
---@param tx Transaction
---@param name string
---@param restored RestoredHealth
function endpoints.restore_health(tx, name, restored)
  local endpoint = endpoints.edit(tx, name)
  if endpoint then
    EndpointHealth.read(endpoint, restored.health)
  end
  if endpoint and restored.error then
    endpoints.set_error(tx, name, restored.error, false)
  end
  if endpoint and restored.failing_since then
    redis.call('ZADD', tx.keys.failing_endpoints, int(restored.failing_since), name)
  end
end

-- Returns the first `limit` endpoints that are failing.
---@param tx Transaction
---@param limit number
---@return FailingEndpointView[]
function endpoints.failing(tx, limit)
  local scored = redis.call('ZRANGE', tx.keys.failing_endpoints, '0', int(limit - 1), 'WITHSCORES')
  local views = {}
  for i = 1, #scored, 2 do
    local name = scored[i]
    local endpoint = endpoints.get(tx, name) or endpoint_health.new(0)
    views[#views + 1] = {
      name = name, settings = endpoints.settings(tx, name), failures = endpoint.failures,
      since = tonumber(scored[i + 1]), next_probe = endpoint.retry_at, error = endpoints.last_error(tx, name),
      has_asked_for_pause = endpoint_health.has_asked_for_pause(tx, endpoint),
    }
  end
  return views
end

---@param tx Transaction
function endpoints.flush(tx)
  if tx.queue_endpoint.has_changed then
    redis.call('HSET', tx.keys.endpoints, EndpointPart.HEALTH, EndpointHealth.encode(tx.queue_endpoint.health))
  end
end

return endpoints
