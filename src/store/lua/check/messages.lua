-- Every message is in exactly one state, and every entry about a message has its message.
local damaged = require('core.damaged')
local done = require('core.done')
local payloads = require('core.payloads')
local record = require('core.record')
local done_bodies = require('features.done_bodies')
local index = require('features.index')
local digest_items = require('features.digests.items')
local window_lists = require('features.groups.window_lists')
local page_index = require('features.packing.index')
local report = require('check.report')
local history = require('features.history')
local messages = {}

-- Returns the message that a member stands for, unless its record is missing or is another's.
---@param tx Transaction
---@param member string
---@return Message?
function messages.of_member(tx, member)
  local id = Member.id(member)
  local bytes = redis.call('HGET', tx.keys.records, id)
  local message = bytes and record.decode(id, bytes, redis.call('HGET', tx.keys.progress, id))
  return message and message.member == member and message or nil
end

---@param message Message
---@return boolean
local function is_grouped(message)
  return (message.group or message.level or message.window) ~= nil
end

-- Returns the state that the sorted sets give a message, and in how many of them it is.
---@param tx Transaction
---@param message Message
---@return State
---@return number
function messages.state(tx, message)
  local keys, member = tx.keys, message.member
  local waiting = report.score(is_grouped(message) and keys.grouped_due or keys.due, member)
  local dead, held = report.score(keys.dead, member), message.hold and report.score(keys.held, member)
  local state = waiting and State.SCHEDULED or dead and State.DEAD or message.hold and State.HELD or State.LEASED
  return state, (waiting and 1 or 0) + (dead and 1 or 0) + (held and 1 or 0)
end

---@param tx Transaction
---@param message Message
---@return boolean
local function is_in_group_order(tx, message)
  local name = message.group or ''
  local place = { level = message.level or Level.NORMAL, due = message.due, member = message.member }
  if message.window then
    local list = window_lists.name(window_lists.start(name, place.level), message.window.id)
    return report.score(tx.keys.window_order, list .. Place.encode(place)) ~= nil
  end
  return report.score(tx.keys.group_order, name .. '/' .. GroupPlace.encode(place)) ~= nil
end

-- Counts what a message stores together with others, which it keeps while it is done and whole.
---@param tx Transaction
---@param check Check
---@param message Message
local function count_shared(tx, check, message)
  if message.has_items then
    local number = message.accepted or message.sequence
    report.balance(check, 'items of each digest', -digest_items.count_in(tx.keys.items, number), int(number))
  end
  if message.window then
    report.balance(check, 'messages of each window', 1, message.window.id)
    report.balance(check, 'messages with a group and a window', message.group and 1 or 0)
  end
end

---@param tx Transaction
---@param check Check
---@param message Message
---@param state State
local function check_fields(tx, check, message, state)
  local id, uses = message.id, tx.uses
  local has_features = (uses.groups or not is_grouped(message)) and (uses.index or not message.tags)
    and (uses.windows or not message.window) and (uses.holds or not message.hold)
    and (uses.digests or not message.has_items)
  report.expect(check, has_features, id, 'needs a feature that the partition does not list')
  index.each_entry(tx, function(_, key, entry)
    report.expect(check, report.score(key, entry), id, 'is missing from the index of its group or of a tag')
  end, message, message.member)
  if state == State.SCHEDULED and is_grouped(message) then
    report.expect(check, is_in_group_order(tx, message), id, 'is missing from the order of its group')
  elseif state == State.DEAD and message.group then
    report.balance(check, 'dead letters of each group', 1, message.group)
  end
  count_shared(tx, check, message)
end

---@param tx Transaction
---@param check Check
---@param id string
---@param bytes string
function messages.record(tx, check, id, bytes)
  local keys, message = tx.keys, record.decode(id, bytes, redis.call('HGET', tx.keys.progress, id))
  if not report.expect(check, not message.damaged, id, 'has a record that cannot be read') then
    return
  end
  local state, sets = messages.state(tx, message)
  report.expect(check, sets == (state == State.LEASED and 0 or 1), id, 'is in several states, or is held in name only')
  report.expect(check, message.sequence <= tx.sequence, id, 'has a sequence number that was not given out')
  report.expect(check, not message.external or payloads.external_size(tx, message) > 0, id, 'has lost its body')
  report.expect(check, state ~= State.DEAD or message.progress, id, 'is a dead letter without its attempts')
  report.expect(check, not (tx.uses.packing and page_index.find(tx, id)), id, 'is also packed')
  if message.expires and message.expires > tx.now and (state == State.SCHEDULED or state == State.LEASED) then
    report.expect(check, report.score(keys.expiry, message.member), id, 'would never expire')
  end
  report.balance(check, 'leased messages', state == State.LEASED and 1 or 0, message.member)
  if message.fields then
    check_fields(tx, check, message, state)
  end
end

-- Returns whether maintenance will have come by `time`, or just after it.
---@param tx Transaction
---@param time number
---@return boolean
local function is_swept_by(tx, time)
  return tx.next_deadline <= math.max(time, tx.now) + 1e6
end

messages.is_swept_by = is_swept_by

-- Returns a check of a sorted set of members. `fits` says whether a message belongs there with that score.
---@param fits fun(message: Message, score: number, tx: Transaction): any
---@return EntryCheck
local function members(fits)
  return function(tx, check, member, score)
    local message, id = messages.of_member(tx, member), Member.id(member)
    if message then
      report.expect(check, fits(message, score, tx), id, 'does not belong here, or has a wrong time')
    else
      report.expect(check, damaged.was_removed(tx, member), id, 'has no record')
    end
  end
end

messages.due = members(function(message, score) return not is_grouped(message) and message.due == score end)
messages.grouped_due = members(function(message, score) return is_grouped(message) and message.due == score end)
messages.expiry = members(function(message, score, tx)
  return message.expires == score and not message.hold and is_swept_by(tx, score)
end)
messages.held = members(function(message, score) return message.hold and message.hold.since == score end)
messages.dead = members(function(message, score, tx)
  return not message.hold and is_swept_by(tx, score + (tx.settings.keep_dead or Limit.NEVER))
end)

---@param tx Transaction
---@param check Check
---@param id string
function messages.body(tx, check, id)
  local bytes = redis.call('HGET', tx.keys.records, id)
    or tx.uses.done_bodies and redis.call('HGET', tx.keys.done, id)
  local is_used = bytes and record.decode(id, bytes).external or not bytes and page_index.find(tx, id)
  report.expect(check, is_used, id, 'has no record that uses this body')
end

---@param tx Transaction
---@param check Check
---@param id string
---@param bytes string
function messages.progress(tx, check, id, bytes)
  report.expect(check, report.has_field(tx.keys.records, id), id, 'has no record')
  report.expect(check, Progress.try_decode(bytes), id, 'cannot be read')
end

---@param tx Transaction
---@param check Check
---@param id string
---@param bytes string
function messages.done(tx, check, id, bytes)
  local kept = tx.hooks.read_kept(tx, id, bytes)
  local entry = kept or done.decode(bytes)
  report.expect(check, entry and entry.ended == report.score(tx.keys.done_times, id), id, 'would never be forgotten')
  if kept and report.expect(check, not kept.damaged, id, 'has a record that cannot be read') then
    report.expect(check, not report.has_field(tx.keys.records, id), id, 'is done, and also pending')
    report.expect(check, not kept.external or payloads.external_size(tx, kept) > 0, id, 'has lost its body')
    done_bodies.each_entry(tx, function(_, key, member)
      report.expect(check, report.score(key, member), id, 'is missing from the index of its group or of a tag')
    end, kept)
    count_shared(tx, check, kept)
  end
end

---@param tx Transaction
---@param check Check
---@param id string
---@param ended number
function messages.done_time(tx, check, id, ended)
  report.expect(check, report.has_field(tx.keys.done, id), id, 'is not remembered')
  report.expect(check, is_swept_by(tx, ended + (tx.settings.keep_done or 0)), id, 'would be forgotten late')
end

---@param tx Transaction
---@param check Check
---@param id string
---@param bytes string
function messages.history(tx, check, id, bytes)
  local entry = HistoryEntry.try_decode(bytes)
  local score = report.score(tx.keys.history_times, id)
  local is_timed = entry and score and score <= entry.last_event_at
    and entry.last_event_at - score < history.LONGEST_PERIOD
  if report.expect(check, is_timed, id, 'would never be forgotten') and entry then
    local at = 1 --[[@as number?]]
    for _ = 1, entry.count do
      at = at and select(2, HistoryEvent.try_decode(entry.events, at))
    end
    report.expect(check, at == #entry.events + 1, id, 'does not have the events that it counts')
  end
end

---@param tx Transaction
---@param check Check
---@param id string
---@param last_event_at number
function messages.history_time(tx, check, id, last_event_at)
  report.expect(check, report.has_field(tx.keys.history, id), id, 'has no history')
  local ends_at = last_event_at + (tx.settings.keep_history or 0) + history.period(tx)
  report.expect(check, is_swept_by(tx, ends_at), id, 'would be forgotten late')
end

return messages
