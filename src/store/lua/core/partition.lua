-- The meta hash of the partition that a script works on: its settings, counters and next deadline.
local wakeups = require('core.wakeups')
local partition = {}

---@class Transaction
---@field settings PartitionSettings
---@field features number The bits of the features that the partition uses.
---@field uses Features The same by name. A feature's keys may be used only if it is set here.
---@field format? string The stored format, if it is another than this version's.
---@field is_sealed? boolean
---@field closed? Closure
---@field sequence number The last sequence number that was given out.
---@field next_deadline number As it was when the script began.
---@field revoked number
---@field next_claim_at number
---@field waiting_servers string
---@field active_at number
---@field changes table<string, string|number> The fields of the meta hash to set.
---@field counts table<string, number> What to add to its counters.
---@field counters? table<string, number> The counters that have been read, as they are stored.

-- Reads the meta hash. If the script must not run, this returns the status to refuse with.
---@param tx Transaction
---@return Status?
function partition.open(tx)
  local format, generation, settings, features, sealed, sequence, next_deadline, revoked, next_claim_at,
    waiting_servers, closed, active_at = unpack(redis.call('HMGET', tx.keys.meta,
      Meta.FORMAT, Meta.GENERATION, Meta.SETTINGS, Meta.FEATURES, Meta.SEALED, Meta.SEQUENCE,
      Meta.NEXT_DEADLINE, Meta.REVOKED, Meta.NEXT_CLAIM_AT, Meta.WAITING_SERVERS, Meta.CLOSED, Meta.ACTIVE_AT))
  if format and tonumber(format) ~= Store.FORMAT then
    tx.format = format
    return Status.OTHER_FORMAT
  elseif closed then
    tx.closed = closed
    if closed == Closure.TO_SERVERS and not tx.call.is_direct then
      return Status.CLOSED
    end
  end
  tx.features, generation = tonumber(features) or 0, tonumber(generation) or 0
  if generation < tx.call.generation then
    return Status.ABSENT
  elseif generation > tx.call.generation or not settings then
    return Status.DELETED
  elseif tx.features + tx.call.starts > 0 then
    if bit.bor(tx.features, tx.call.keys) ~= tx.call.keys then
      return Status.NEEDS_KEYS
    end
    partition.use_features(tx, bit.bor(tx.features, tx.call.starts))
  end
  tx.settings, tx.is_sealed = cmsgpack.unpack(settings), sealed or nil
  tx.sequence, tx.revoked = tonumber(sequence) or 0, tonumber(revoked) or 0
  tx.next_deadline, tx.next_claim_at = tonumber(next_deadline) or 0, tonumber(next_claim_at) or 0
  tx.waiting_servers, tx.active_at = waiting_servers or '', tonumber(active_at) or 0
end

---@param tx Transaction
---@param features number
function partition.use_features(tx, features)
  if features ~= tx.features then
    tx.features, tx.changes[Meta.FEATURES] = features, features
  end
  tx.uses = Features.decode(features)
end

-- Returns whether any key besides the meta hash exists, in a script that gets all of them.
---@return boolean
function partition.has_data()
  return redis.call('EXISTS', unpack(KEYS, 2)) > 0
end

-- Sets a field of the meta hash when the script ends.
---@param tx Transaction
---@param field string
---@param value string|number
function partition.set(tx, field, value)
  tx.changes[field] = value
end

-- Reads a number that is stored in the meta hash, which is 0 if it is missing.
---@param tx Transaction
---@param field string
---@return number
function partition.read_number(tx, field)
  return tonumber(redis.call('HGET', tx.keys.meta, field)) or 0
end

-- Adds to a counter when the script ends.
---@param tx Transaction
---@param field string
---@param amount number
function partition.count(tx, field, amount)
  if amount ~= 0 then
    tx.counts[field] = (tx.counts[field] or 0) + amount
  end
end

-- Returns a counter, with what this script has added to it.
---@param tx Transaction
---@param field string
---@return number
function partition.counter(tx, field)
  tx.counters = tx.counters or {}
  tx.counters[field] = tx.counters[field] or partition.read_number(tx, field)
  return tx.counters[field] + (tx.counts[field] or 0)
end

-- Records that the sequence numbers up to this one have been given out.
---@param tx Transaction
---@param sequence number
---@return number
function partition.set_sequence(tx, sequence)
  tx.sequence, tx.changes[Meta.SEQUENCE] = sequence, sequence
  return sequence
end

-- Returns a new sequence number. The numbers follow the clock, so that none is issued twice after a
-- failover that loses the latest writes.
---@param tx Transaction
---@return number
function partition.next_sequence(tx)
  return partition.set_sequence(tx, math.max(tx.now, tx.sequence + 1))
end

-- Records that a leased message was removed without updating its lease. Reconciliation, and an Ack of
-- a whole lease, look for such messages only when this counter has moved.
---@param tx Transaction
function partition.note_revocation(tx)
  tx.revoked = tx.revoked + 1
  partition.count(tx, Meta.REVOKED, 1)
end

---@class Transaction
---@field earlier_deadline? number The earliest that this script has noted, if that is before `next_deadline`.

-- Records a time at which maintenance has work to do.
---@param tx Transaction
---@param at number
function partition.note_deadline(tx, at)
  if at < (tx.earlier_deadline or tx.next_deadline) then
    tx.earlier_deadline = at
  end
end

-- Adds the new value of each counter to the changes.
---@param tx Transaction
local function add_up_counts(tx)
  local fields = {}
  for field in pairs(tx.counts) do
    fields[#fields + 1] = field
  end
  for i, stored in ipairs(#fields > 0 and redis.call('HMGET', tx.keys.meta, unpack(fields)) or {}) do
    tx.changes[fields[i]] = (tonumber(stored) or 0) + tx.counts[fields[i]]
  end
end

-- Writes the buffered changes, and tells the servers if the next deadline has moved earlier.
---@param tx Transaction
function partition.flush(tx)
  if tx.earlier_deadline then
    tx.changes[Meta.NEXT_DEADLINE] = tx.earlier_deadline
    wakeups.publish(tx, Notice.MAINTENANCE, tx.earlier_deadline)
  end
  -- WAIT covers only what its own connection wrote. So a repeated call that changes nothing must
  -- still write something, or it would confirm a first try that no replica has.
  if tx.call.confirm then
    tx.changes[Meta.CONFIRMED_AT] = tx.now
  end
  add_up_counts(tx)
  local fields = {}
  for field, value in pairs(tx.changes) do
    fields[#fields + 1] = field
    fields[#fields + 1] = type(value) == 'number' and int(value) or value
  end
  if #fields > 0 then
    redis.call('HSET', tx.keys.meta, unpack(fields))
  end
end

return partition
