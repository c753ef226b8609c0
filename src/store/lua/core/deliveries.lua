-- Lists the open deliveries of a lease, for the scripts that have no receipts to go by.
local leases = require('core.leases')
local deliveries = {}

---@param index number
---@param member string
---@return Delivery
local function delivery(index, member)
  return { index = index, member = member, sequence = Member.sequence(member), id = Member.id(member) }
end

-- Returns the members of a lease that has open deliveries, and sets `lease.holder` and `lease.began`.
---@param tx Transaction
---@param lease Lease
---@return string[]
function deliveries.members_of(tx, lease)
  if not lease.members then
    local packed = lease.open > 0 and redis.call('HGET', tx.keys.leases, lease.id .. LeasePart.MEMBERS)
    local ok, members, holder, _, began = pcall(cmsgpack.unpack, packed)
    lease.members, lease.holder, lease.began = ok and type(members) == 'table' and members or {}, holder, began
  end
  return lease.members
end

---@param tx Transaction
---@param lease Lease
---@param without_extended? boolean
---@return Delivery[]
function deliveries.of_lease(tx, lease, without_extended)
  local open = {}
  for position, member in ipairs(deliveries.members_of(tx, lease)) do
    local status = leases.status(lease, position - 1)
    if status == DeliveryStatus.RUNNING or status == DeliveryStatus.EXTENDED and not without_extended then
      open[#open + 1] = delivery(position - 1, member)
    end
  end
  return open
end

-- Returns the deliveries that a member of `lease-ends` stands for, and their lease.
---@param tx Transaction
---@param name string
---@return Delivery[]
---@return Lease
function deliveries.ending_at(tx, name)
  if #name < ExtendedDelivery.BYTES + Member.BYTES then
    local lease = leases.load(tx, name)
    return deliveries.of_lease(tx, lease, true), lease
  end
  local extended = ExtendedDelivery.decode(name)
  local lease = leases.load(tx, extended.lease_id)
  deliveries.members_of(tx, lease)
  return leases.holds(lease, extended.index) and { delivery(extended.index, extended.member) } or {}, lease
end

return deliveries
