-- Every open digest is a waiting message that counts its items, and every item and item id has its digest.
local record = require('core.record')
local items = require('features.digests.items')
local open = require('features.digests.open')
local messages = require('check.messages')
local report = require('check.report')

local digests = {}

---@param tx Transaction
---@param check Check
---@param key string
---@param bytes string
function digests.open(tx, check, key, bytes)
  local digest = OpenDigest.decode(bytes)
  local id = open.id(key, digest.number)
  local stored = redis.call('HGET', tx.keys.records, id)
  local message = stored and record.decode(id, stored, redis.call('HGET', tx.keys.progress, id))
  local state = message and message.has_items and not message.progress and messages.state(tx, message)
  if report.expect(check, state == State.SCHEDULED or state == State.HELD, id, 'is open, and is not waiting') then
    report.expect(check, digest.needs_record or message and message.due == digest.due, id, 'has a wrong due time')
    report.expect(check, items.count_in(tx.keys.items, digest.number) == digest.count, id, 'miscounts its items')
  end
end

---@param _ Transaction
---@param check Check
---@param item string
---@param number number
function digests.item(_, check, item, number)
  report.expect(check, ItemHead.number(item) == number, 'digest ' .. int(number), 'has an item of another')
  report.balance(check, 'items of each digest', 1, int(number))
end

---@param tx Transaction
---@param check Check
---@param entry string
---@param number number
function digests.item_id(tx, check, entry, number)
  local id = open.id(string.match(entry, '^[^\255]*'), number)
  local has_digest = report.has_field(tx.keys.records, id) or items.ending_of(tx, number)
  report.expect(check, has_digest, id, 'has gone, and the ids of its items would never be forgotten')
end

---@param tx Transaction
---@param check Check
---@param member string
---@param at number
function digests.ended(tx, check, member, at)
  local ended = EndedDigest.decode(member)
  report.expect(check, messages.is_swept_by(tx, at), 'digest ' .. int(ended.number), 'would be cleaned up late')
  if ended.left == Leftover.ITEMS then
    report.balance(check, 'items of each digest', -items.count_in(tx.keys.items, ended.number), int(ended.number))
  end
end

return digests
