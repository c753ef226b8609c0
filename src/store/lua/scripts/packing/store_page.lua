-- Swaps a page in for those of its messages that have not changed since `plan_page` read them.
--
-- Work: one page.
local partition = require('core.partition')
local record = require('core.record')
local sorted_sets = require('core.sorted_sets')
local waiting = require('core.waiting')
local header = require('features.packing.header')
local index = require('features.packing.index')
local pages = require('features.packing.pages')
local passes = require('features.packing.passes')
local runs = require('features.packing.runs')
local stale = require('features.packing.stale')
local totals = require('features.packing.totals')
local unpacked = require('features.packing.unpacked')
local unpacking = require('features.packing.unpacking')

---@param tx Transaction
---@param page Page
---@return boolean
local function overlaps_another(tx, page)
  local other = pages.from(tx, header.sort_key(page, 1))
  return other ~= nil and not sorted_sets.precedes(header.sort_key(page, page.count), pages.first_key(other))
end

-- Returns a table in which the position of each id that has been delivered or updated is true. Every other
-- change gives a message a new sequence number.
---@param tx Transaction
---@param ids string[]
---@return table<number, boolean>
local function changed_in_place(tx, ids)
  local progress = redis.call('EXISTS', tx.keys.progress) == 1 and redis.call('HMGET', tx.keys.progress, unpack(ids))
  local records = partition.counter(tx, Total.UPDATED) > 0 and redis.call('HMGET', tx.keys.records, unpack(ids))
  local changed = {}
  for i = 1, (progress or records) and #ids or 0 do
    local bytes = records and records[i]
    local is_updated = bytes and not record.plain_sequence(bytes) and record.decode(ids[i], bytes).is_updated
    changed[i] = (is_updated or progress and progress[i]) and true or nil
  end
  return changed
end

-- Takes the unchanged messages out of the waiting set, and marks the others as gone.
---@param tx Transaction
---@param page Page
---@param args StorePage
---@return { ids: string[], members: string[], positions: number[] }
local function take_unchanged(tx, page, args)
  local changed = changed_in_place(tx, args.ids)
  local took_all = not next(changed) and unpacked.remove_run(tx, header.sort_key(page, 1), args.members)
  local ids, members, positions = {}, {}, {}
  for position, member in ipairs(args.members) do
    if took_all or not changed[position] and waiting.remove_member(tx, member) then
      local at = #ids + 1
      ids[at], members[at], positions[at] = args.ids[position], member, position
    else
      header.mark_gone(page, position)
    end
  end
  return { ids = ids, members = members, positions = positions }
end

---@param tx Transaction
---@param ids string[]
local function delete_payloads(tx, ids)
  for i = 1, redis.call('EXISTS', tx.keys.bodies) == 1 and #ids or 0 do
    if runs.takes_payload(tx, ids[i]) then
      redis.call('HDEL', tx.keys.bodies, ids[i])
    end
  end
end

---@param tx Transaction
---@param args StorePage
return function(tx, args)
  local page = header.read(0, args.header)
  if not tx.settings.pack_after or passes.paused_until(tx) > tx.now or overlaps_another(tx, page) then
    return
  end
  local all, taken = totals.get(tx), take_unchanged(tx, page, args)
  if #taken.ids > 0 then
    all.key, page.number = all.key ~= '' and all.key or args.key, pages.next_number(tx)
    index.add(tx, page.number, taken.ids, taken.positions)
    redis.call('HDEL', tx.keys.records, unpack(taken.ids))
    delete_payloads(tx, taken.ids)
    if args.expires then
      redis.call('ZREM', tx.keys.expiry, unpack(taken.members))
    end
    pages.add(tx, page, args.data, args.expires)
    if #taken.ids < #args.ids and tx.uses.index then
      stale.add(tx, page.number, stale.UNKNOWN_TAGS)
    end
    partition.note_deadline(tx, page.head.first_due - unpacking.lead(tx))
  end
end
