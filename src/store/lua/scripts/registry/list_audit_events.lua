-- Reads the latest events of the audit log before a time.
--
-- Work: 256 events.

---@param registry Registry
---@param args ListAuditEvents
---@return string[]
return function(registry, args)
  return redis.call('ZRANGE', registry.keys.audit, '(' .. int(args.before), '-inf', 'BYSCORE', 'REV',
    'LIMIT', '0', int(args.limit))
end
