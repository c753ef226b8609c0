-- Makes room for remembered ids and histories when Redis is past its cap, by forgetting the oldest early.
--
-- An ended id can take more memory than its message did, so draining a full Redis could otherwise multiply its size.
-- The bodies of done messages go first, and before Redis is full, so that they never keep new messages out.
local done = require('core.done')
local memory = require('core.memory')
local partition = require('core.partition')
local sorted_sets = require('core.sorted_sets')
local done_bodies = require('features.done_bodies')
local ended_tags = require('features.ended_tags')
local history = require('features.history')
local forgetting = {}

local MAX_IDS, MAX_IDS_IN_MAINTENANCE = 1024, 32
local MAX_SHARE_WITH_BODIES = 0.9
local PAUSE = 1e3

---@class Transaction
---@field has_forgotten? boolean

---@param tx Transaction
---@return number
local function forget_oldest(tx)
  local ids = tx.remembered
    and sorted_sets.scored_until(tx.keys.done_times, tx.now - 1, math.min(2 * tx.remembered, MAX_IDS))
  if ids and #ids > 0 then
    done.forget(tx, ids)
  end
  local histories = tx.history and history.remove_until(tx, tx.now - 1, math.min(2 * #tx.history.ids, MAX_IDS))
  local tagged = tx.new_ended_tags and ended_tags.remove_until(tx, tx.now - 1, math.min(2 * tx.new_ended_tags, MAX_IDS))
  return (ids and #ids or 0) + (histories or 0) + (tagged or 0)
end

-- Forgets twice as many as this script adds, and none of its own.
---@param tx Transaction
function forgetting.make_room(tx)
  local share, count = memory.share_used() or 0, 0
  if share > memory.PAST_CAP then
    count = forget_oldest(tx)
  end
  if share > MAX_SHARE_WITH_BODIES and tx.remembered and tx.uses.done_bodies then
    count = count + done_bodies.drop_oldest(tx, math.min(2 * tx.remembered, MAX_IDS))
  end
  partition.count(tx, Total.FORGOTTEN, count)
  tx.has_forgotten = count > 0
end

-- Drops the oldest kept bodies if Redis is nearly full, since a queue that is idle has no Ack to do that.
-- Returns when to look again.
---@param tx Transaction
---@return number
function forgetting.maintain(tx)
  if not (tx.uses.done_bodies and done_bodies.may_have_any(tx)) then
    return Limit.NEVER
  elseif not (tx.call.is_near_cap and (memory.share_used() or 0) > MAX_SHARE_WITH_BODIES) then
    return tx.now + done_bodies.CHECK_INTERVAL
  end
  local count = done_bodies.drop_oldest(tx, MAX_IDS_IN_MAINTENANCE)
  partition.count(tx, Total.FORGOTTEN, count)
  tx.has_forgotten = count > 0
  return tx.now + PAUSE
end

return forgetting
