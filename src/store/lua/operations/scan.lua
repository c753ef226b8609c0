-- Reads through the messages that match a filter, a bounded number in each call.
local deliveries = require('core.deliveries')
local done = require('core.done')
local messages = require('core.messages')
local ended_tags = require('features.ended_tags')
local index = require('features.index')
local page_reader = require('features.packing.reader')
local ended = require('operations.ended')
local filter = require('operations.filter')
local merged_sets = require('operations.merged_sets')
local scheduled = require('operations.scheduled')
local stored = require('operations.stored')
local scan = {}

-- BUDGET bounds one call's work. Skipping an id costs 1, and loading its message costs LOAD more.
local BUDGET, LOAD = 768, 3

-- It returns true to stop the scan.
---@alias Visit fun(message: Message, position: ScanPosition): boolean

---@param state State?
---@return boolean
local function has_ended(state)
  return state == State.DONE or state == State.CANCELLED
end

---@param tx Transaction
---@param state State?
---@return string[]
local function sets_of(tx, state)
  if state == State.SCHEDULED then
    return scheduled.sets(tx)
  elseif state == State.HELD then
    return { tx.uses.holds and tx.keys.held or nil }
  end
  return { has_ended(state) and tx.keys.done_times or state == State.DEAD and tx.keys.dead or tx.keys.lease_ends }
end

-- Returns what one member of those sets stands for.
---@param tx Transaction
---@param state State?
---@param member string
---@return Delivery[]
local function entries_of(tx, state, member)
  if state == State.LEASED then
    return (deliveries.ending_at(tx, member))
  end
  return { { index = 0, sequence = 0, member = member, id = has_ended(state) and member or Member.id(member) } }
end

---@param tx Transaction
---@param wanted ScanFilter
---@param entry Delivery
---@return Message?
local function matching(tx, wanted, entry)
  local find = has_ended(wanted.state) and done.find or messages.find
  local message = find(tx, entry.id)
  local is_the_one = message and (message.outcome or message.member == entry.member or message.damaged)
  return message and is_the_one and filter.matches(wanted, message) and message or nil
end

-- Reads the sorted sets of the filter's state.
---@param tx Transaction
---@param wanted ScanFilter
---@param last_score number
---@param visit Visit
---@return ScanPosition?
local function each_in_state(tx, wanted, last_score, visit)
  local state, from = wanted.state, ScanPosition.decode(wanted.after)
  local packed, has_more_packed
  if state == State.SCHEDULED then
    last_score = math.min(last_score, wanted.due_before - 1)
    if from.score < wanted.due_after then
      from.score, from.member = wanted.due_after, ''
    end
    if tx.uses.packing then
      packed, has_more_packed = page_reader.read(tx, from.score, from.member, last_score)
      if not packed then
        return nil
      end
    end
  end
  local budget, rows, last_packed = BUDGET, 0, packed and has_more_packed and packed[#packed - 1]
  for member, score in merged_sets.reader(sets_of(tx, state), from.score, from.member, BUDGET, packed) do
    if score > last_score then
      return nil
    end
    local seen_through = score == from.score and member == from.member and from.index or -1
    for _, entry in ipairs(entries_of(tx, state, member)) do
      if entry.index > seen_through then
        local position, is_full = { score = score, member = member, index = entry.index }, false
        if filter.matches_id(wanted, entry.id) then
          local message = matching(tx, wanted, entry)
          budget, is_full = budget - LOAD, message ~= nil and visit(message, position)
        end
        budget = budget - 1
        if is_full or budget <= 0 then
          return position
        end
      end
    end
    budget, rows = budget - (state == State.LEASED and LOAD or 0), rows + 1
    if budget <= 0 or rows == BUDGET or member == last_packed then
      return { score = score, member = member, index = Limit.ITEMS }
    end
  end
end

-- Reads the index of the filter's tag, or else of its group. The score is the order of acceptance, or for done
-- messages that of their first Acks.
---@param tx Transaction
---@param wanted ScanFilter
---@param last_score number
---@param visit Visit
---@return ScanPosition?
local function each_in_index(tx, wanted, last_score, visit)
  local prefix = wanted.tag and index.tag_prefix(wanted.tag) or index.group_prefix(wanted.group)
  local from, limit = ScanPosition.decode(wanted.after), BUDGET / (2 * LOAD)
  local after = Member.encode({ sequence = from.score, id = from.member })
  local is_done = wanted.state == State.DONE
  local find = is_done and done.find or messages.find
  local entries, ids = index.read(tx, is_done and IndexPrefix.DONE .. prefix or prefix, after, last_score, limit)
  if not stored.prepare(tx, ids, true) then
    return nil
  end
  for count, entry in ipairs(entries) do
    local position = { score = entry.sequence, member = entry.id, index = 0 }
    local message = filter.matches_id(wanted, entry.id) and index.confirm(tx, entry, find(tx, entry.id))
    if message and filter.matches(wanted, message) and visit(message, position) or count == limit then
      return position
    end
  end
end

-- Reads the ids of the filter's tag that have ended, and are not kept whole.
---@param tx Transaction
---@param wanted ScanFilter
---@param visit Visit
---@return ScanPosition?
local function each_ended(tx, wanted, visit)
  local limit = BUDGET / (2 * LOAD)
  local ids = ended_tags.ids(tx, wanted.tag, ScanPosition.decode(wanted.after).member, limit)
  if not stored.prepare(tx, ids) then
    return nil
  end
  for count, id in ipairs(ids) do
    local position, message = { score = 0, member = id, index = 0 }, ended.find(tx, id, wanted.tag)
    if message and visit(message, position) or count == limit then
      return position
    end
  end
end

-- Reads the hash `records`. HSCAN returns every field that is there throughout, and a message keeps its record
-- through any change of state. A batch cannot be resumed in its middle, so a stop has the next call read it again.
---@param tx Transaction
---@param wanted ScanFilter
---@param visit Visit
---@return ScanPosition?
local function each_record(tx, wanted, visit)
  local from = ScanPosition.decode(wanted.after)
  local cursor, fields = unpack(redis.call('HSCAN', tx.keys.records, int(from.score), 'COUNT', int(BUDGET / 4)))
  for i = 1, #fields, 2 do
    local message = filter.matches_id(wanted, fields[i]) and messages.find(tx, fields[i], fields[i + 1])
    if message and filter.matches(wanted, message) and visit(message, from) then
      return from
    end
  end
  return cursor ~= '0' and { score = tonumber(cursor), member = '', index = 0 } or nil
end

-- Visits each match whose score is at most `last_score`, until the budget is spent. Returns the last
-- ScanPosition that it read, or nil at the end. If it lacks the records of packed messages, it visits nothing,
-- and the script is called again with them.
---@param tx Transaction
---@param wanted ScanFilter
---@param last_score number
---@param visit Visit
---@return string?
function scan.each(tx, wanted, last_score, visit)
  local reached
  if wanted.by_record then
    reached = each_record(tx, wanted, visit)
  elseif not filter.is_indexed(wanted) then
    reached = each_in_state(tx, wanted, last_score, visit)
  elseif tx.uses.index then
    if wanted.of_ended then
      reached = each_ended(tx, wanted, visit)
    else
      reached = each_in_index(tx, wanted, last_score, visit)
    end
  end
  return reached and ScanPosition.encode(reached)
end

return scan
