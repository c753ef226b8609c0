-- Adds events to the audit log, and removes the oldest beyond its size.
--
-- Work: 256 events.

---@param registry Registry
---@param args AddAuditEvents
return function(registry, args)
  local key = registry.keys.audit
  for _, bytes in ipairs(args.entries) do
    local entry = AuditEntry.decode(bytes)
    if entry.time == 0 then
      local latest = tonumber(redis.call('ZRANGE', key, '-1', '-1', 'WITHSCORES')[2]) or 0
      entry.time = math.max(registry.now, latest + 1)
    end
    redis.call('ZADD', key, int(entry.time), AuditEntry.encode(entry))
  end
  local rank = int(-Audit.KEPT_EVENTS - 1)
  local too_old = redis.call('ZRANGE', key, rank, rank, 'WITHSCORES')[2]
  if too_old then
    redis.call('ZREMRANGEBYSCORE', key, '-inf', too_old)
  end
end
