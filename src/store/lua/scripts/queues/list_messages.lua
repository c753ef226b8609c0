-- Lists the next messages that match a filter.
--
-- Work: 192 messages loaded, or 768 skipped.
local leases = require('core.leases')
local payloads = require('core.payloads')
local filter = require('operations.filter')
local scan = require('operations.scan')
local view = require('operations.view')

---@param tx Transaction
---@param args ListMessages
---@return Listing
return function(tx, args)
  local found, bytes = {}, args.max_bytes
  local reached = scan.each(tx, args.filter, Limit.NEVER, function(message, position)
    local is_large = message.external and payloads.external_size(tx, message) > args.max_bytes
    local shown = view.of(tx, message, is_large)
    if args.filter.state == State.LEASED and not filter.is_indexed(args.filter) then
      local lease = leases.load(tx, string.sub(position.member, 1, LeaseIdParts.BYTES))
      shown.lease = { began = lease.began, ends = position.score, subscriber = leases.actor(tx, lease) or '' }
    end
    found[#found + 1] = { position = ScanPosition.encode(position), view = shown, is_payload_omitted = is_large }
    -- A digest's items have been read even if they are omitted.
    bytes = bytes - #shown.error - #(message.items or shown.payload) - #(shown.window or '')
    return #found >= args.limit or bytes <= 0
  end)
  return { found = found, reached = reached }
end
