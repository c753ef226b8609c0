-- Ends messages whose work is done, even if their lease has ended.
local endings = require('core.endings')
local leases = require('core.leases')
local messages = require('core.messages')
local record = require('core.record')
local history = require('features.history')
local stored = require('operations.stored')
local acknowledge = {}

---@param tx Transaction
---@return boolean
local function any_has_progress(tx)
  return redis.call('EXISTS', tx.keys.progress) == 1
end

---@param tx Transaction
---@param lease Lease
---@param ids string[]
---@param has_progress boolean
local function record_events(tx, lease, ids, has_progress)
  local records, actor = redis.call('HMGET', tx.keys.records, unpack(ids)), leases.actor(tx, lease) or tx.call.actor
  local progress = has_progress and redis.call('HMGET', tx.keys.progress, unpack(ids))
  for i = 1, #ids do
    if records[i] and #records[i] >= RecordHead.BYTES then
      history.add_delivery(tx, EventKind.ACKNOWLEDGED, ids[i], records[i], progress and progress[i], actor)
    end
  end
end

-- Like `all`, without checking each record, if the receipts are those of one whole lease of plain messages.
-- `packed_members` is their members, as a lease stores them. Returns whether they are.
---@param tx Transaction
---@param tags string
---@param ids string[]
---@param packed_members string
---@return boolean
function acknowledge.whole_lease(tx, tags, ids, packed_members)
  local lease = leases.load(tx, ReceiptTag.lease_id(tags))
  if endings.need_message(tx) or not leases.settle_all_plain(tx, lease, packed_members, #ids) then
    return false
  end
  lease.event = LeaseEvent.ANSWERED
  local has_progress = any_has_progress(tx)
  if tx.settings.keep_history then
    record_events(tx, lease, ids, has_progress)
  end
  endings.finish_plain(tx, ids, Total.ACKNOWLEDGED, has_progress)
  return true
end

-- Returns the ids that have no record, which may be those of packed messages.
---@param ids string[]
---@param records (string|false)[]
---@return string[]
local function without_record(ids, records)
  local missing = {}
  for i = 1, #ids do
    missing[#missing + 1] = not records[i] and ids[i] or nil
  end
  return missing
end

-- Reads what `all` needs. If this returns nil, the script must return at once, as `stored.prepare` explains.
---@param tx Transaction
---@param ids string[]
---@return (string|false)[]?
function acknowledge.read_records(tx, ids)
  local records = #ids > 0 and redis.call('HMGET', tx.keys.records, unpack(ids)) or {}
  local is_ready = not tx.uses.packing
    or stored.prepare(tx, without_record(ids, records), tx.settings.keep_done_bodies)
  return is_ready and records or nil
end

-- `tags` has a ReceiptTag for each id. Returns the positions of the receipts that are stale.
---@param tx Transaction
---@param tags string
---@param ids string[]
---@param records (string|false)[]
---@return number[]
function acknowledge.all(tx, tags, ids, records)
  local has_progress, needs_message = any_has_progress(tx), endings.need_message(tx)
  local progress = has_progress and redis.call('HMGET', tx.keys.progress, unpack(ids))
  local stale, plain_ids, ended, is_ended = {}, {}, {}, {}
  local tag, at, lease = { lease_id = '', index = 0, sequence = 0 }, 1, nil
  for i = 1, #ids do
    local id, bytes = ids[i], records[i]
    at = ReceiptTag.read(tag, tags, at)
    if not lease or tag.lease_id ~= lease.id then
      lease = leases.load(tx, tag.lease_id)
      lease.event = LeaseEvent.ANSWERED
    end
    local was_open = leases.settle(tx, lease, tag.index, tag.sequence, id)
    if is_ended[id] then
      stale[#stale + 1] = i
    elseif was_open and not needs_message and bytes and record.plain_sequence(bytes) == tag.sequence then
      plain_ids[#plain_ids + 1], is_ended[id] = id, true
      if tx.settings.keep_history then
        local actor = leases.actor(tx, lease) or tx.call.actor
        history.add_delivery(tx, EventKind.ACKNOWLEDGED, id, bytes, progress and progress[i], actor)
      end
    else
      -- The message of an open delivery is in no sorted set, so its state need not be looked up.
      local message = was_open and bytes and record.decode(id, bytes, progress and progress[i])
      message = message and message.sequence == tag.sequence and message or messages.find(tx, id)
      if message and message.sequence == tag.sequence then
        if was_open then
          leases.attach(tx, message, lease)
        end
        ended[#ended + 1], is_ended[id] = message, true
      else
        stale[#stale + 1] = i
      end
    end
  end
  endings.finish_plain(tx, plain_ids, Total.ACKNOWLEDGED, has_progress)
  endings.finish(tx, ended, endings.ACKNOWLEDGED)
  return stale
end

return acknowledge
