-- The PayloadStore of digests. Each item is a member of the sorted set `items`, so adding one never rewrites
-- the others. The sorted set `item-ids` tells a repeated item, and outlasts the digest.
local partition = require('core.partition')
local sorted_sets = require('core.sorted_sets')
local write_buffer = require('core.write_buffer')

---@class DigestItems: PayloadStore
local items = {}

items.KEEP_IDS = 600e6
-- One script removes about this many members, and leaves the rest to maintenance.
local MAX_REMOVED = 8192

---@class Message
---@field items? string Its payload, once that has been read.

---@class Transaction
---@field new_items? table<string, number> The members that this script has added to `item-ids`.
---@field removed_items? number

-- Returns the number of the digest that has an item, if any does.
---@param tx Transaction
---@param entry string
---@return number?
function items.find(tx, entry)
  return tx.new_items and tx.new_items[entry] or tonumber(redis.call('ZSCORE', tx.keys.item_ids, entry))
end

-- `entry` is the item's member of `item-ids`.
---@param tx Transaction
---@param digest OpenDigest
---@param entry string
---@param payload string
function items.add(tx, digest, entry, payload)
  local score = int(digest.number)
  local head = ItemHead.encode({
    tag = ItemFraming.TAG, length = ItemFraming.LENGTH, number = digest.number, index = digest.count, created = tx.now,
  })
  write_buffer.add(tx, tx.keys.items, score, head .. payload)
  write_buffer.add(tx, tx.keys.item_ids, score, entry)
  tx.new_items = tx.new_items or {}
  tx.new_items[entry] = digest.number
end

---@param tx Transaction
---@param message Message
---@return string
function items.read(tx, message)
  if not message.items then
    local number = int(message.accepted or message.sequence)
    write_buffer.flush(tx, tx.keys.items)
    message.items = table.concat(redis.call('ZRANGE', tx.keys.items, number, number, 'BYSCORE'))
  end
  return message.items
end

---@param key string
---@param number number
---@return number
function items.count_in(key, number)
  return redis.call('ZCOUNT', key, int(number), int(number))
end

---@param tx Transaction
---@param key string
---@param number number
local function remove_from(tx, key, number)
  write_buffer.flush(tx, key)
  tx.removed_items = (tx.removed_items or 0) + redis.call('ZREMRANGEBYSCORE', key, int(number), int(number))
end

---@param tx Transaction
---@param number number
---@param left Leftover
---@param at number
local function remove_later(tx, number, left, at)
  redis.call('ZADD', tx.keys.ended_digests, int(at), EndedDigest.encode({ number = number, left = left }))
  partition.note_deadline(tx, at)
end

---@param tx Transaction
---@param message Message
function items.remove(tx, message)
  local number = message.accepted or message.sequence
  if items.may_remove_more(tx) then
    remove_from(tx, tx.keys.items, number)
  else
    remove_later(tx, number, Leftover.ITEMS, tx.now)
  end
end

---@param tx Transaction
---@param message Message
---@param ending Ending
function items.forget_ids_later(tx, message, ending)
  local left = ending.outcome == CancelOutcome.ALREADY_DONE and Leftover.IDS_OF_DONE or Leftover.IDS_OF_CANCELLED
  remove_later(tx, message.accepted or message.sequence, left, tx.now + items.KEEP_IDS)
end

-- Returns how and when a digest ended, for as long as the ids of its items are kept.
---@param tx Transaction
---@param number number
---@return State?
---@return number?
function items.ending_of(tx, number)
  for left, state in pairs({ [Leftover.IDS_OF_DONE] = State.DONE, [Leftover.IDS_OF_CANCELLED] = State.CANCELLED }) do
    local at = redis.call('ZSCORE', tx.keys.ended_digests, EndedDigest.encode({ number = number, left = left }))
    if at then
      return state, at - items.KEEP_IDS
    end
  end
end

---@param tx Transaction
---@return boolean
function items.may_remove_more(tx)
  return (tx.removed_items or 0) < MAX_REMOVED
end

-- Removes at once all that is left of a digest that has ended.
---@param tx Transaction
---@param number number
function items.erase(tx, number)
  remove_from(tx, tx.keys.items, number)
  remove_from(tx, tx.keys.item_ids, number)
  for _, left in ipairs({ Leftover.ITEMS, Leftover.IDS_OF_DONE, Leftover.IDS_OF_CANCELLED }) do
    redis.call('ZREM', tx.keys.ended_digests, EndedDigest.encode({ number = number, left = left }))
  end
end

-- Removes what is left of up to `limit` digests, once its time has come.
---@param tx Transaction
---@param limit number
function items.sweep(tx, limit)
  for _, member in ipairs(sorted_sets.scored_until(tx.keys.ended_digests, tx.now, limit)) do
    if not items.may_remove_more(tx) then
      return
    end
    local ended = EndedDigest.try_decode(member)
    if ended then
      remove_from(tx, ended.left == Leftover.ITEMS and tx.keys.items or tx.keys.item_ids, ended.number)
    end
    redis.call('ZREM', tx.keys.ended_digests, member)
  end
end

return items
