-- Reads how far a move or a restore has got.

---@param registry Registry
---@return string?
return function(registry)
  return redis.call('HGET', registry.keys.meta, Meta.TRANSFER)
end
