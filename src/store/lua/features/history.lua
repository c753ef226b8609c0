-- Records what happens under each id, on a queue that has keep_history. A script's events are written
-- together when it ends. The sorted set `history-times` has the time of each id's last event, or of an
-- earlier one in the same period, since moving an id in that set costs more than recording its event.
local partition = require('core.partition')
local record = require('core.record')
local sorted_sets = require('core.sorted_sets')
local history = {}
local MAX_ERROR_BYTES = 256
-- How many ids one command takes.
local BATCH = 512
history.LONGEST_PERIOD = 60e6

---@class NewEvents
---@field ids string[]
---@field events table<string, string>
---@field counts table<string, number> It leaves out those with exactly one event.
---@field retracted table<string, boolean>

---@class Transaction
---@field history? NewEvents

---@param tx Transaction
---@return NewEvents
local function new_events(tx)
  tx.history = tx.history or { ids = {}, events = {}, counts = {}, retracted = {} }
  return tx.history
end

-- Returns by how much an id's time in `history-times` can be behind its last event.
---@param tx Transaction
---@return number
function history.period(tx)
  return math.min(math.ceil((tx.settings.keep_history or 0) / 64), history.LONGEST_PERIOD)
end

-- Records an event for a message that has not been decoded.
---@param tx Transaction
---@param kind EventKind
---@param id string
---@param due number
---@param attempt number
---@param actor string
---@param text? string
function history.add_event(tx, kind, id, due, attempt, actor, text)
  local new = tx.history or new_events(tx)
  local events, ids = new.events, new.ids
  local event = HistoryEvent.encode({
    kind = kind, time = tx.now, due = due, attempt = attempt, actor = actor, error = text or '',
  })
  if events[id] then
    events[id], new.counts[id] = events[id] .. event, (new.counts[id] or 1) + 1
  else
    events[id], ids[#ids + 1] = event, id
  end
end

-- The actor is `actor`, or else the one that `leases.attach` has given the message, or else the caller.
---@param tx Transaction
---@param kind EventKind
---@param message Message
---@param actor? string
function history.add(tx, kind, message, actor)
  local has_error = kind == EventKind.RETRIED or kind == EventKind.POSTPONED or kind == EventKind.LAPSED
    or kind == EventKind.DEAD
  history.add_event(tx, kind, message.id, message.due, record.attempt(message),
    actor or message.actor or tx.call.actor, has_error and string.sub(message.error, 1, MAX_ERROR_BYTES) or nil)
end

-- Records the start or the success of a delivery, from the message's record and its progress if it has one.
---@param tx Transaction
---@param kind EventKind
---@param id string
---@param bytes string
---@param progress string|false|nil
---@param actor string
function history.add_delivery(tx, kind, id, bytes, progress, actor)
  local failed = progress and Progress.try_decode(progress)
  local due, attempt = failed and failed.due or RecordHead.due(bytes), failed and failed.attempts + 1 or 1
  history.add_event(tx, kind, id, due, attempt, actor)
end

-- Takes back the event of a claim that reached no subscriber.
---@param tx Transaction
---@param id string
function history.retract_delivery(tx, id)
  local new = new_events(tx)
  if not new.events[id] then
    new.ids[#new.ids + 1], new.events[id], new.counts[id] = id, '', 0
  end
  new.retracted[id] = true
end

-- Returns the events of a stored entry and how many there are, or none if their time is up.
---@param tx Transaction
---@param bytes string|false
---@return string
---@return number
local function current(tx, bytes)
  local is_kept = bytes and #bytes > HistoryEntry.BYTES
    and HistoryEntry.last_event_at(bytes) + tx.settings.keep_history > tx.now
  if not (bytes and is_kept) then
    return '', 0
  end
  return HistoryEntry.events(bytes), HistoryEntry.count(bytes)
end

-- Returns where the event after the first `count` starts. Damaged events count as the end.
---@param events string
---@param count number
---@return number
local function position_after(events, count)
  local at = 1
  for _ = 1, count do
    at = select(2, HistoryEvent.try_decode(events, at)) or #events + 1
  end
  return at
end

---@param tx Transaction
---@param id string
---@param stored string|false
---@return string
local function merge(tx, id, stored)
  local new, events, count = tx.history, current(tx, stored)
  ---@cast new NewEvents
  local last_at = new.retracted[id] and position_after(events, count - 1)
  if last_at and last_at <= #events and HistoryEvent.kind(events, last_at) == EventKind.DELIVERED then
    events, count = string.sub(events, 1, last_at - 1), count - 1
  end
  events, count = events .. new.events[id], count + (new.counts[id] or 1)
  if count > Limit.HISTORY_EVENTS then
    events = string.sub(events, position_after(events, count - Limit.HISTORY_EVENTS))
  end
  return HistoryEntry.encode({
    last_event_at = tx.now, count = math.min(count, Limit.HISTORY_EVENTS), events = events,
  })
end

-- Most ids get one event that is simply appended, so this loop does that itself.
---@param tx Transaction
---@param new NewEvents
---@param first number
---@param last number
local function write(tx, new, first, last)
  local now, ids, events, counts, retracted = tx.now, new.ids, new.events, new.counts, new.retracted
  local stored = redis.call('HMGET', tx.keys.history, unpack(ids, first, last))
  local entries, scored, size, heads, score = {}, {}, 0, {}, int(now)
  local period_began, kept_since = now - now % history.period(tx), now - tx.settings.keep_history
  for i = 1, #stored do
    local id, bytes, last_at, count = ids[first + i - 1], stored[i], 0, 0
    if bytes and #bytes > HistoryEntry.BYTES then
      last_at, count = HistoryEntry.last_event_at(bytes), HistoryEntry.count(bytes)
    end
    entries[2 * i - 1] = id
    if counts[id] or retracted[id] or count >= Limit.HISTORY_EVENTS or bytes and last_at <= kept_since then
      entries[2 * i] = merge(tx, id, bytes)
    else
      heads[count] = heads[count] or HistoryEntry.encode({ last_event_at = now, count = count + 1, events = '' })
      entries[2 * i] = heads[count] .. (bytes and HistoryEntry.events(bytes) or '') .. events[id]
    end
    if last_at < period_began or last_at > now then
      scored[size + 1], scored[size + 2], size = score, id, size + 2
    end
  end
  redis.call('HSET', tx.keys.history, unpack(entries))
  if size > 0 then
    redis.call('ZADD', tx.keys.history_times, unpack(scored))
    partition.note_deadline(tx, now + tx.settings.keep_history + history.period(tx))
  end
end

---@param tx Transaction
function history.flush(tx)
  local new = tx.history
  for first = 1, new and #new.ids or 0, BATCH do
    ---@cast new NewEvents
    write(tx, new, first, math.min(#new.ids, first + BATCH - 1))
  end
  tx.history = nil
end

-- Returns an id's events, oldest first.
---@param tx Transaction
---@param id string
---@return string
function history.read(tx, id)
  history.flush(tx)
  return (current(tx, redis.call('HGET', tx.keys.history, id)))
end

-- Returns how many of the ids had a history.
---@param tx Transaction
---@param ids string[]
---@return number
function history.remove(tx, ids)
  redis.call('ZREM', tx.keys.history_times, unpack(ids))
  return redis.call('HDEL', tx.keys.history, unpack(ids))
end

-- Removes up to `limit` histories whose time in `history-times` is `time` or before. Returns how many.
---@param tx Transaction
---@param time number
---@param limit number
---@return number
function history.remove_until(tx, time, limit)
  local ended = sorted_sets.scored_until(tx.keys.history_times, time, limit)
  if #ended > 0 then
    history.remove(tx, ended)
  end
  return #ended
end

return history
