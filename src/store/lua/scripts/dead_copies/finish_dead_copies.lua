-- Removes the copies of dead letters that their target has stored, and plans the next try of the others.
--
-- Work: 256 copies.
local partition = require('core.partition')
local dead_copies = require('features.dead_copies')

-- Refused copies are tried again at about this many microseconds for each that waits.
local RETRY_SPACING, LONGEST_RETRY = 1e3, 600e6

---@param tx Transaction
---@param args FinishDeadCopies
return function(tx, args)
  local keys = tx.keys
  if args.finished[1] then
    redis.call('ZREM', keys.dead_copies, unpack(args.finished))
    redis.call('HDEL', keys.dead_copy_bodies, unpack(args.finished))
  end
  local retry_at = tx.now + math.min(dead_copies.PAUSE + RETRY_SPACING * dead_copies.count(tx), LONGEST_RETRY)
  for _, key in ipairs(args.refused) do
    redis.call('ZADD', keys.dead_copies, 'XX', int(retry_at), key)
  end
  if args.error then
    partition.set(tx, Meta.DEAD_COPY_ERROR, args.error)
  elseif redis.call('ZCOUNT', keys.dead_copies, '(' .. int(tx.now), '+inf') == 0 then
    redis.call('HDEL', keys.meta, Meta.DEAD_COPY_ERROR)
  end
  partition.set(tx, Meta.DEAD_COPIES_WAIT_UNTIL, args.needs_pause and tx.now + dead_copies.PAUSE or 0)
  if dead_copies.count(tx) > 0 then
    partition.note_deadline(tx, tx.now + dead_copies.PAUSE)
  end
end
