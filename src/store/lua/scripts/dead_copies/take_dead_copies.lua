-- Returns the next copies of dead letters, and keeps other servers from them for a while.
--
-- Work: 256 copies, and 1 MiB or one copy.
local partition = require('core.partition')
local sorted_sets = require('core.sorted_sets')
local dead_copies = require('features.dead_copies')

---@param tx Transaction
---@return TakenCopies?
return function(tx)
  if not tx.uses.dead_copies or dead_copies.next_time(tx) > tx.now then
    return nil
  end
  local keys, copies, bytes = {}, {}, 0
  for i, key in ipairs(sorted_sets.scored_until(tx.keys.dead_copies, tx.now, Limit.ITEMS)) do
    keys[i], copies[i] = key, dead_copies.read(tx, key)
    bytes = bytes + #copies[i]
    if bytes >= 2 ^ 20 then
      break
    end
  end
  partition.set(tx, Meta.DEAD_COPIES_WAIT_UNTIL, tx.now + dead_copies.LEASE)
  return {
    target = tx.settings.copy_dead_to or redis.call('HGET', tx.keys.meta, Meta.DEAD_COPY_TARGET) or '',
    is_former_target = not tx.settings.copy_dead_to, keys = keys, copies = copies,
  }
end
