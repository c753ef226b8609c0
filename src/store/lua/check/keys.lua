-- Says how each key of a partition is read and checked. A key that is missing here fails the whole check.
local dead_copies = require('check.dead_copies')
local digests = require('check.digests')
local erasure = require('check.erasure')
local groups = require('check.groups')
local index = require('check.index')
local leases = require('check.leases')
local messages = require('check.messages')
local meta = require('check.meta')
local packing = require('check.packing')
local windows = require('check.windows')
local keys = {}

---@class KeyCheck
---@field entry EntryCheck
---@field is_hash? boolean Otherwise it is a sorted set.
---@field is_large? boolean Its values may be large, so they are read one by one.
---@field is_used boolean? It is false or nil if the partition does not list the key's feature.

-- Returns the check of each key, by the key's whole name.
---@param tx Transaction
---@return table<string, KeyCheck>
function keys.all(tx)
  local named, uses = tx.keys, tx.uses
  local all = {
    [named.meta] = { entry = meta.field, is_hash = true, is_used = true },
    [named.records] = { entry = messages.record, is_hash = true, is_used = true },
    [named.due] = { entry = messages.due, is_used = true },
    [named.bodies] = { entry = messages.body, is_hash = true, is_large = true, is_used = true },
    [named.progress] = { entry = messages.progress, is_hash = true, is_used = true },
    [named.expiry] = { entry = messages.expiry, is_used = true },
    [named.leases] = { entry = leases.lease, is_hash = true, is_large = true, is_used = true },
    [named.lease_ends] = { entry = leases.lease_end, is_large = true, is_used = true },
    [named.dead] = { entry = messages.dead, is_used = true },
    [named.done] = { entry = messages.done, is_hash = true, is_used = true },
    [named.done_times] = { entry = messages.done_time, is_used = true },
    [named.recurring] = { entry = meta.schedule, is_hash = true, is_used = uses.recurring },
    [named.recurring_bodies] = { entry = meta.schedule, is_hash = true, is_large = true, is_used = uses.recurring },
    [named.recurring_names] = { entry = meta.schedule, is_used = uses.recurring },
    [named.ticks] = { entry = meta.schedule, is_used = uses.recurring },
    [named.index] = { entry = index.entry, is_used = uses.index },
    [named.ended_tags] = { entry = erasure.ended_tags, is_hash = true, is_used = uses.index },
    [named.ended_index] = { entry = erasure.ended_member, is_used = uses.index },
    [named.ended_times] = { entry = erasure.ended_time, is_used = uses.index },
    [named.grouped_due] = { entry = messages.grouped_due, is_used = uses.groups },
    [named.group_order] = { entry = groups.order_entry, is_used = uses.groups },
    [named.groups] = { entry = groups.group, is_hash = true, is_used = uses.groups },
    [named.group_deadlines] = { entry = groups.deadline, is_used = uses.groups },
    [named.blocked_groups] = { entry = groups.blocked, is_used = uses.groups },
    [named.failing_groups] = { entry = groups.failure, is_used = uses.groups },
    [named.group_failures] = { entry = groups.failure, is_hash = true, is_used = uses.groups },
    [named.endpoints] = { entry = groups.endpoint, is_hash = true, is_used = uses.push },
    [named.failing_endpoints] = { entry = groups.endpoint, is_used = uses.push },
    [named.held] = { entry = messages.held, is_used = uses.holds },
    [named.windows] = { entry = windows.field, is_hash = true, is_used = uses.windows },
    [named.window_order] = { entry = windows.order_entry, is_used = uses.windows },
    [named.history] = { entry = messages.history, is_hash = true, is_used = uses.history },
    [named.history_times] = { entry = messages.history_time, is_used = uses.history },
    [named.pages] = { entry = packing.page_part, is_hash = true, is_large = true, is_used = uses.packing },
    [named.page_order] = { entry = packing.listing, is_used = uses.packing },
    [named.page_index] = { entry = packing.bucket, is_hash = true, is_large = true, is_used = uses.packing },
    [named.page_deadlines] = { entry = packing.deadline, is_used = uses.packing },
    [named.damaged_pages] = { entry = packing.damaged, is_used = uses.packing },
    [named.stale_pages] = { entry = erasure.stale_page, is_used = uses.packing },
    [named.dead_copies] = { entry = dead_copies.waiting, is_used = uses.dead_copies },
    [named.dead_copy_bodies] = {
      entry = dead_copies.body, is_hash = true, is_large = true, is_used = uses.dead_copies,
    },
    [named.open_digests] = { entry = digests.open, is_hash = true, is_used = uses.digests },
    [named.items] = { entry = digests.item, is_large = true, is_used = uses.digests },
    [named.item_ids] = { entry = digests.item_id, is_used = uses.digests },
    [named.ended_digests] = { entry = digests.ended, is_used = uses.digests },
  }
  for level = 1, Level.LAST do
    all[named.turns[level]] = { entry = groups.turn(level, false), is_used = uses.groups }
    all[named.endpoint_turns[level]] = { entry = groups.turn(level, true), is_used = uses.push }
  end
  return all
end

return keys
