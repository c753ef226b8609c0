-- What the features do at each point where `core` calls out. Each check is cheap, so a partition pays
-- nothing for a feature that it does not use.
local dead_copies = require('features.dead_copies')
local done_bodies = require('features.done_bodies')
local ended_tags = require('features.ended_tags')
local forgetting = require('features.forgetting')
local history = require('features.history')
local holds = require('features.holds')
local index = require('features.index')
local digest_items = require('features.digests.items')
local open_digests = require('features.digests.open')
local group_cache = require('features.groups.cache')
local group_failures = require('features.groups.failures')
local group_slots = require('features.groups.slots')
local turns = require('features.groups.turns')
local grouped = require('features.groups.waiting')
local page_index = require('features.packing.index')
local packed = require('features.packing.lookup')
local pages = require('features.packing.pages')
local passes = require('features.packing.passes')
local page_totals = require('features.packing.totals')
local endpoints = require('features.push.endpoints')
local windows = require('features.windows.definitions')
---@class FeatureHooks: Hooks
local hooks = {}

-- Looks for a message that has no record.
---@param tx Transaction
---@param id string
---@return Message?
function hooks.find_packed(tx, id)
  return tx.uses.packing and packed.find(tx, id) or nil
end

-- Returns where a message waits, unless that is the sorted set `due`.
---@param message RecordValues
---@return WaitingSet?
function hooks.waiting_set(message)
  if message.page then
    return packed
  elseif message.group or message.level or message.window then
    return grouped
  end
end

-- Returns where a message's payload is, unless that is its record or the hash `bodies`.
---@param message Message
---@return PayloadStore?
function hooks.payload_store(message)
  return message.has_items and digest_items or nil
end

-- Messages without progress have been added to `due`. `scored` is as `waiting.add_many` takes it.
---@param tx Transaction
---@param scored string[]
---@param length number
---@param were_packed? boolean
function hooks.on_waiting(tx, scored, length, were_packed)
  if tx.settings.pack_after then
    passes.note_added(tx, scored, length, were_packed)
  end
end

---@param tx Transaction
---@param kind EventKind
---@param message Message
---@param actor? string
function hooks.on_event(tx, kind, message, actor)
  if tx.settings.keep_history then
    history.add(tx, kind, message, actor)
  end
end

-- A delivery has failed.
---@param tx Transaction
---@param message Message
function hooks.on_failure(tx, message)
  if message.group then
    group_failures.add(tx, message)
  end
end

-- A message has been added to the dead letters, or removed from them if `amount` is negative.
---@param tx Transaction
---@param message Message
---@param amount number
function hooks.on_dead(tx, message, amount)
  if amount > 0 and tx.settings.copy_dead_to and not message.died_elsewhere then
    dead_copies.add(tx, message.id)
  elseif amount < 0 and tx.uses.dead_copies then
    dead_copies.detach(tx, message)
  end
  if message.group then
    local group = group_cache.edit(tx, message.group)
    group.dead = math.max(0, group.dead + amount)
  end
end

-- A message has ended, and its id is to be remembered. Returns true if a feature has stored all of it instead.
---@param tx Transaction
---@param message Message
---@param ending Ending
---@return boolean
function hooks.keep_whole(tx, message, ending)
  local is_kept = tx.settings.keep_done_bodies and ending.outcome == CancelOutcome.ALREADY_DONE
    and not (message.damaged or message.in_damaged_page)
  if is_kept then
    done_bodies.keep(tx, message)
  end
  return is_kept or false
end

-- Reads an entry of the hash `done`, if `keep_whole` has stored it.
---@param tx Transaction
---@param id string
---@param bytes string
---@return Message?
function hooks.read_kept(tx, id, bytes)
  return tx.uses.done_bodies and done_bodies.read(tx, id, bytes) or nil
end

-- The entries of ended ids are about to be deleted.
---@param tx Transaction
---@param ids string[]
function hooks.on_forget(tx, ids)
  if tx.uses.done_bodies then
    done_bodies.forget(tx, ids)
  end
end

-- A message's record is being deleted, in whatever way.
---@param tx Transaction
---@param message Message
---@param ending Ending
function hooks.on_finish(tx, message, ending)
  if message.has_items then
    open_digests.close(tx, message)
    digest_items.forget_ids_later(tx, message, ending)
  end
  if message.group or message.tags then
    index.remove(tx, message, message.member)
  end
  if message.group and ending.outcome == CancelOutcome.ALREADY_DONE then
    group_failures.note_success(tx, message.group)
  end
  if message.tags and (tx.settings.keep_history or tx.settings.keep_done and ending.outcome or message.has_items) then
    ended_tags.add(tx, message)
  end
  if message.hold then
    holds.remove(tx, message)
  end
  if message.window and not message.is_kept then
    windows.release(tx, message)
  end
end

---@param tx Transaction
---@param lease Lease
---@param position number
function hooks.on_delivery_end(tx, lease, position)
  if tx.uses.groups then
    group_slots.free(tx, lease, position)
  end
end

-- Writes what the features have buffered.
---@param tx Transaction
function hooks.flush(tx)
  if tx.call.is_near_cap and (tx.remembered or tx.history or tx.new_ended_tags) then
    forgetting.make_room(tx)
  end
  if tx.open_digests then
    open_digests.flush(tx)
  end
  if tx.queue_endpoint then
    endpoints.flush(tx)
  end
  -- Saving a group updates its turns and the heads of its window lists.
  if tx.groups then
    group_cache.save(tx)
    turns.announce(tx)
    group_failures.flush(tx)
  end
  if tx.windows then
    windows.flush(tx)
  end
  if tx.history then
    history.flush(tx)
  end
  -- The pages and their index change the totals, and the totals delete all three once they are empty.
  if tx.pages then
    pages.flush(tx)
  end
  if tx.page_index then
    page_index.flush(tx)
  end
  if tx.page_totals then
    page_totals.flush(tx)
  end
  if tx.packing_pass then
    passes.flush(tx)
  end
end

return hooks
