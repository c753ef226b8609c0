-- Leases due messages to subscribers, in equal shares.
--
-- Work: 256 messages, the bytes of `max_bytes`, and the pages to unpack for them.
local partition = require('core.partition')
local recent_deliveries = require('core.recent_deliveries')
local unpacking = require('features.packing.unpacking')
local push = require('features.push.claims')
local rate_limit = require('features.rate_limit')
local waiting_servers = require('features.waiting_servers')
local windows = require('features.windows.definitions')
local timeline = require('features.windows.timeline')
local dequeue = require('operations.dequeue')
local offers = require('operations.offers')
local scheduled = require('operations.scheduled')

-- While a move has stopped the claims, a server asks again this often, since the move may be aborted.
local CLOSED_PAUSE = 500e3

---@param tx Transaction
---@param args Claim
---@param next_claim number
---@param taken? Taken
---@param shares? number[]
---@return Claimed
local function reply(tx, args, next_claim, taken, shares)
  local needs_isolation = taken and taken.needs_isolation or args.is_isolating and dequeue.next_needs_isolation(tx)
  return {
    next_claim = next_claim, copy_to = tx.settings.copy_to, shares = shares, ids = taken and taken.ids,
    records = taken and taken.records, extras = taken and taken.extras, quarantined = taken and taken.quarantined,
    needs_isolation = needs_isolation, refuses_auto_ack = offers.refuses_auto_ack(tx),
    refuses_prefetch = taken and taken.refuses_prefetch,
    stale_windows = tx.stale_windows, push = tx.settings.push_concurrency and push.reply(tx),
  }
end

-- Takes messages that have been claimable since `eligible`, and leases them.
---@param tx Transaction
---@param args Claim
---@param credit number
---@param due number
---@param eligible number
---@return Taken
---@return number[]
local function take(tx, args, credit, due, eligible)
  local limit = tx.settings.interval and math.min(credit, rate_limit.allowance(tx, eligible)) or credit
  local taken = dequeue.take(tx, {
    count = limit, bytes = args.max_bytes, free_handlers = offers.free_handlers(args.offers),
    alone = not args.puts_off_isolated and offers.alone_limit(args.offers),
  })
  if tx.settings.interval and #taken.members > 0 then
    rate_limit.note_pace(tx, due, eligible)
    rate_limit.spend(tx, eligible, #taken.members)
  end
  if #taken.members > 0 then
    recent_deliveries.note_claim(tx)
  end
  partition.count(tx, Total.DELIVERED, #taken.members)
  return taken, offers.lease(tx, args.offers, taken)
end

---@param tx Transaction
---@param args Claim
---@return Claimed?
return function(tx, args)
  local now, settings = tx.now, tx.settings
  if settings.push_concurrency then
    push.begin(tx, not (settings.paused or tx.closed) and args.allow_list or nil, args.own_endpoint_credit)
  end
  if settings.paused or tx.closed then
    return reply(tx, args, settings.paused and Limit.NEVER or now + CLOSED_PAUSE)
  end
  local opening = not settings.has_window and now or timeline.opening(tx, windows.QUEUE)
  if opening ~= now then
    return reply(tx, args, opening and math.max(opening, scheduled.earliest_claimable(tx)) or now)
  end
  local credit, has_stream = offers.admit(tx, args.offers), offers.has_stream(args.offers)
  if tx.uses.packing and not unpacking.for_claim(tx, credit) then
    return nil
  end
  local is_contested = has_stream and waiting_servers.is_behind_another(tx)
  local due = (is_contested or settings.interval) and scheduled.earliest(tx) or now
  local eligible = settings.interval and rate_limit.eligible(tx, due) or due
  if is_contested and eligible <= now and now < eligible + waiting_servers.HEAD_START then
    -- The caller comes back when the other server's head start is over, or when the next message is due.
    waiting_servers.join(tx)
    return reply(tx, args, math.min(eligible + waiting_servers.HEAD_START, scheduled.earliest_future(tx)))
  end
  local taken, shares
  if credit > 0 and eligible <= now then
    taken, shares = take(tx, args, credit, due, eligible)
  elseif eligible > now and due <= now then
    rate_limit.promise(tx, eligible)
  end
  if has_stream and taken and #taken.members > 0 then
    waiting_servers.leave(tx)
  elseif has_stream then
    waiting_servers.join(tx)
  end
  local next_due = scheduled.earliest_claimable(tx)
  return reply(tx, args, settings.interval and rate_limit.next_claim(tx, next_due) or next_due, taken, shares)
end
