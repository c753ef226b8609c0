-- Takes the ids of messages that have ended out of a lease, which lists all its members until the last has ended.
--
-- A delivery whose message is gone stays open, since its subscriber may still be working on it. Its answer names
-- its position, so it needs no id.
local deliveries = require('core.deliveries')
local leases = require('core.leases')
local partition = require('core.partition')
local cache = require('features.groups.cache')
local slots = require('features.groups.slots')
local lease_ids = {}

-- Gives a delivery's own end, whose name has the id, back to its lease.
---@param tx Transaction
---@param lease Lease
---@param index number
---@param member string
local function undo_extension(tx, lease, index, member)
  local name = ExtendedDelivery.encode({ lease_id = lease.id, index = index, member = member })
  local ends = redis.call('ZSCORE', tx.keys.lease_ends, name) or int(tx.now)
  redis.call('ZREM', tx.keys.lease_ends, name)
  redis.call('ZADD', tx.keys.lease_ends, 'NX', ends, lease.id)
  partition.note_deadline(tx, tonumber(ends) or 0)
  lease.changes[index], lease.has_changed = DeliveryStatus.RUNNING, true
end

---@param tx Transaction
---@param name string?
local function remove_from_group(tx, name)
  local last_id = name and cache.get(tx, name).last_id or ''
  if name and last_id ~= '' and redis.call('HEXISTS', tx.keys.records, last_id) == 0 then
    cache.edit(tx, name).last_id = ''
  end
end

---@param tx Transaction
---@param lease_id string
function lease_ids.remove_ended(tx, lease_id)
  local lease, ids, has_changed = leases.load(tx, lease_id), {}, false
  local members = deliveries.members_of(tx, lease)
  for i, member in ipairs(members) do
    ids[i] = Member.id(member)
  end
  local packed_bytes = #cmsgpack.pack(members)
  for i, bytes in ipairs(#ids > 0 and redis.call('HMGET', tx.keys.records, unpack(ids)) or {}) do
    if not bytes and ids[i] ~= '' then
      if leases.status(lease, i - 1) == DeliveryStatus.EXTENDED then
        undo_extension(tx, lease, i - 1, members[i])
      end
      members[i], has_changed = Member.encode({ sequence = Member.sequence(members[i]), id = '' }), true
    end
    remove_from_group(tx, tx.uses.groups and slots.group_of(tx, lease, i - 1) or nil)
  end
  if has_changed then
    local field = lease_id .. LeasePart.MEMBERS
    local rest = string.sub(redis.call('HGET', tx.keys.leases, field), packed_bytes + 1)
    redis.call('HSET', tx.keys.leases, field, cmsgpack.pack(members) .. rest)
  end
end

return lease_ids
