-- Records the next phase of a move or a restore, unless the store has changed since it was read.

---@param registry Registry
---@param args ChangeTransfer
---@return boolean
return function(registry, args)
  local keys = registry.keys
  if (redis.call('HGET', keys.meta, Meta.TRANSFER) or nil) ~= args.expected
    or args.needs_no_queues and redis.call('EXISTS', keys.queues) == 1
  then
    return false
  elseif args.new then
    local state = TransferState.decode(args.new)
    redis.call('HSET', keys.meta, Meta.TRANSFER, args.new)
    if state.phase == TransferPhase.RECEIVING then
      redis.call('HSET', keys.meta, Meta.FILLED_BY, state.id)
    end
  else
    redis.call('HDEL', keys.meta, Meta.TRANSFER)
  end
  if args.clears_audit_log then
    redis.call('UNLINK', keys.audit)
  end
  return true
end
