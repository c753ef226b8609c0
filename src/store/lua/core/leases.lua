-- Leases. One covers all the messages that one claim gave to one subscriber, so a claim costs a few writes
-- however many messages it takes. `schema/stored/lease.rs` says how they are stored.
local partition = require('core.partition')
local wakeups = require('core.wakeups')
local leases = {}

---@class Lease: LeaseState
---@field id string
---@field changes table<number, DeliveryStatus> The statuses that this script has changed, by index.
---@field has_changed? boolean
---@field was_open? number How many deliveries were open before this script.
---@field event? LeaseEvent With this, the server that holds it is sent a LeaseUpdate.
---@field actor? string|false
---@field members? string[]
---@field holder? Holder
---@field began? number

-- One delivery of a lease.
---@class Delivery: Member
---@field index number It counts from 0.
---@field member string

---@class Transaction
---@field leases? table<string, Lease>

---@class Message
---@field delivery? number The attempt that has just ended.
---@field actor? string The subscriber of that attempt.

-- Starts a lease on `members`. `is_plain` says that all their records are plain.
---@param tx Transaction
---@param offer Offer
---@param members string[]
---@param holder Holder
---@param is_plain boolean
function leases.grant(tx, offer, members, holder, is_plain)
  local keys, id, ends = tx.keys, offer.lease_id, tx.now + offer.length
  local statuses = string.rep(string.char(DeliveryStatus.RUNNING), #members)
  redis.call('HSET', keys.leases,
    id, LeaseState.encode({ reconciled_at = tx.revoked, open = #members, statuses = statuses }),
    id .. LeasePart.MEMBERS, cmsgpack.pack(members, holder, is_plain and tx.revoked, tx.now),
    id .. LeasePart.ACTOR, offer.actor)
  redis.call('ZADD', keys.lease_ends, int(ends), id)
  partition.note_deadline(tx, ends)
end

-- Reads a lease, once for each script. One that has ended has no open deliveries.
---@param tx Transaction
---@param lease_id string
---@return Lease
function leases.load(tx, lease_id)
  tx.leases = tx.leases or {}
  local lease = tx.leases[lease_id]
  if not lease then
    lease = { id = lease_id, reconciled_at = 0, open = 0, statuses = '', changes = {} }
    local bytes = redis.call('HGET', tx.keys.leases, lease_id)
    if bytes and #bytes > LeaseState.BYTES then
      LeaseState.read(lease, bytes)
      lease.was_open = lease.open
    end
    tx.leases[lease_id] = lease
  end
  return lease
end

-- Returns the name of a lease's subscriber, if it has one.
---@param tx Transaction
---@param lease Lease
---@return string|false
function leases.actor(tx, lease)
  if lease.actor == nil then
    local actor = redis.call('HGET', tx.keys.leases, lease.id .. LeasePart.ACTOR)
    lease.actor = actor ~= '' and actor
  end
  return lease.actor
end

-- Says that what happens to a message next ends its delivery under this lease.
---@param tx Transaction
---@param message Message
---@param lease Lease
---@param default_actor? string
function leases.attach(tx, message, lease, default_actor)
  message.delivery = message.attempts + 1
  if tx.settings.keep_history then
    message.actor = leases.actor(tx, lease) or default_actor
  end
end

---@param lease Lease
---@param index number
---@return number
function leases.status(lease, index)
  return lease.changes[index] or string.byte(lease.statuses, index + 1) or DeliveryStatus.ENDED
end

---@param lease Lease
---@param index number
---@return boolean
function leases.holds(lease, index)
  return leases.status(lease, index) ~= DeliveryStatus.ENDED
end

-- Marks one delivery as ended, and returns whether it was still open. Nothing else frees a slot.
---@param tx Transaction
---@param lease Lease
---@param index number
---@param sequence number
---@param id string
---@return boolean
function leases.settle(tx, lease, index, sequence, id)
  local status = leases.status(lease, index)
  if status == DeliveryStatus.ENDED then
    return false
  elseif status == DeliveryStatus.EXTENDED then
    local member = Member.encode({ sequence = sequence, id = id })
    local name = ExtendedDelivery.encode({ lease_id = lease.id, index = index, member = member })
    redis.call('ZREM', tx.keys.lease_ends, name)
  end
  tx.hooks.on_delivery_end(tx, lease, index)
  lease.changes[index], lease.open, lease.has_changed = DeliveryStatus.ENDED, lease.open - 1, true
  return true
end

-- Ends all of a lease's `count` deliveries at once, and returns true, if its members are `packed_members`
-- and each is certain still to have its plain record. That is so if none has been answered or extended,
-- and no leased message at all has been removed since the lease began.
---@param tx Transaction
---@param lease Lease
---@param packed_members string
---@param count number
---@return boolean
function leases.settle_all_plain(tx, lease, packed_members, count)
  local stored = lease.statuses == string.rep(string.char(DeliveryStatus.RUNNING), count)
    and redis.call('HGET', tx.keys.leases, lease.id .. LeasePart.MEMBERS)
  if not (stored and string.find(stored, packed_members, 1, true) == 1) then
    return false
  end
  local _, _, revoked = pcall(cmsgpack.unpack, string.sub(stored, #packed_members + 1))
  if revoked == tx.revoked then
    lease.statuses, lease.open, lease.has_changed = '', 0, true
  end
  return revoked == tx.revoked
end

-- Gives one delivery a lease end of its own.
---@param tx Transaction
---@param lease Lease
---@param index number
---@param member string
---@param ends number
function leases.extend(tx, lease, index, member, ends)
  local name = ExtendedDelivery.encode({ lease_id = lease.id, index = index, member = member })
  redis.call('ZADD', tx.keys.lease_ends, int(ends), name)
  partition.note_deadline(tx, ends)
  lease.changes[index], lease.has_changed = DeliveryStatus.EXTENDED, true
end

---@param tx Transaction
---@param lease Lease
local function save(tx, lease)
  local id = lease.id
  if lease.open == 0 then
    redis.call('HDEL', tx.keys.leases, id, id .. LeasePart.MEMBERS, id .. LeasePart.GROUPS, id .. LeasePart.ACTOR)
    redis.call('ZREM', tx.keys.lease_ends, id)
    return
  end
  local statuses = { string.byte(lease.statuses, 1, -1) }
  for index, status in pairs(lease.changes) do
    statuses[index + 1] = status
  end
  lease.statuses = string.char(unpack(statuses))
  redis.call('HSET', tx.keys.leases, id, LeaseState.encode(lease))
end

-- Saves the changed leases, and makes a LeaseUpdate for each that has an `event`. Those for the calling
-- server are returned, and the others are published.
---@param tx Transaction
---@return string
function leases.flush(tx)
  local own = {}
  for id, lease in pairs(tx.leases) do
    if lease.has_changed then
      save(tx, lease)
    end
    if lease.event and #id == LeaseIdParts.BYTES then
      local ended = (lease.was_open or 0) - lease.open
      local notice = LeaseUpdate.encode({ lease_id = id, open = lease.open, ended = ended, event = lease.event })
      local server_id = LeaseIdParts.server_id(id)
      -- A lapse is published even to the caller, so that it arrives before the wake-up for the same message.
      if server_id == tx.call.server_id and lease.event ~= LeaseEvent.LAPSED then
        own[#own + 1] = notice
      elseif LeaseIdParts.stream(id) ~= 0 then
        wakeups.publish_to(tx, server_id, Notice.LEASE .. notice)
      end
    end
  end
  return table.concat(own)
end

return leases
