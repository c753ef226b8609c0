-- Reads how far a move or a restore has got.

---@param registry Registry
---@return TransferRead
return function(registry)
  local state, filled_by = unpack(redis.call('HMGET', registry.keys.meta, Meta.TRANSFER, Meta.FILLED_BY))
  return { state = state or nil, filled_by = filled_by or nil }
end
