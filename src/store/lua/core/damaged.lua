-- Handles messages whose record is missing or cannot be read.
local partition = require('core.partition')
local record = require('core.record')
local dead_letters = require('core.dead_letters')
local damaged = {}

-- Returns whether a payload is stored for `id` outside its record, other than that of a done message.
---@param tx Transaction
---@param id string
---@return boolean
function damaged.has_body(tx, id)
  return redis.call('HEXISTS', tx.keys.bodies, id) == 1
    and not (tx.uses.done_bodies and redis.call('HEXISTS', tx.keys.done, id) == 1)
end

-- Makes a dead letter for a member whose record is missing or damaged. So that an operator can rescue it,
-- the message keeps its separately stored payload, or else gets what is left of the record as its body.
---@param tx Transaction
---@param member string
---@param bytes? string
function damaged.quarantine(tx, member, bytes)
  local message = record.blank(Member.id(member))
  message.member, message.sequence, message.due, message.created = member, Member.sequence(member), tx.now, tx.now
  message.external = damaged.has_body(tx, message.id)
  message.error = bytes and 'the stored record is damaged' or 'the stored record is missing'
  redis.call('HSET', tx.keys.records, message.id, record.encode(message, not message.external and bytes or ''))
  dead_letters.add(tx, message, tx.now)
end

-- Records that a damaged message was removed on purpose. Its member cannot be worked out from such
-- a record, so it stays in the waiting set, and would otherwise become a dead letter when due.
---@param tx Transaction
---@param id string
function damaged.note_removal(tx, id)
  redis.call('HSET', tx.keys.meta, Meta.REMOVED .. id, int(tx.sequence))
  -- It may have been leased.
  partition.note_revocation(tx)
end

-- Removes the payload of a message whose record is missing. Returns whether there was one.
---@param tx Transaction
---@param id string
---@return boolean
function damaged.remove_body(tx, id)
  if not damaged.has_body(tx, id) then
    return false
  end
  redis.call('HDEL', tx.keys.bodies, id)
  redis.call('HDEL', tx.keys.progress, id)
  damaged.note_removal(tx, id)
  return true
end

-- Returns whether a member without a record was left by such a removal.
---@param tx Transaction
---@param member string
---@return boolean
function damaged.was_removed(tx, member)
  return Member.sequence(member) <= partition.read_number(tx, Meta.REMOVED .. Member.id(member))
end

-- Like `was_removed`, but also forgets the removal.
---@param tx Transaction
---@param member string
---@return boolean
function damaged.take_removal(tx, member)
  return damaged.was_removed(tx, member)
    and redis.call('HDEL', tx.keys.meta, Meta.REMOVED .. Member.id(member)) == 1
end

return damaged
