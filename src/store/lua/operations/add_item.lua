-- Adds an item to its key's open digest, or opens one. Most items need only the entry in `open-digests`, and
-- leave the digest's record alone.
local messages = require('core.messages')
local partition = require('core.partition')
local record = require('core.record')
local items = require('features.digests.items')
local open = require('features.digests.open')
local grouped = require('features.groups.waiting')
local history = require('features.history')
local timeline = require('features.windows.timeline')
local countdown = require('operations.countdown')
local insert = require('operations.insert')
local schedule_runs = require('operations.schedule_runs')
local stored = require('operations.stored')

local add_item = {}

---@param tx Transaction
---@param call ScheduleCall
---@param key string
---@param number number
---@return Message?
local function find(tx, call, key, number)
  insert.flush(tx, call.batch)
  local message = messages.find(tx, open.id(key, number))
  return message and message.has_items and message or nil
end

-- Returns the message of an open digest. It closes the digest instead if that has gone, or if Redis may have
-- lost a claim of it, since a delivery that is repeated must have the same items.
---@param tx Transaction
---@param call ScheduleCall
---@param key string
---@param digest OpenDigest
---@return Message?
local function confirm_open(tx, call, key, digest)
  local message = find(tx, call, key, digest.number)
  if message and not (message.seen and (message.due <= tx.now or message.accepted or message.progress)) then
    digest.due = message.due
    return message
  end
  open.set(tx, key, false)
end

-- Makes a digest due at `due`, or at its window's next opening. If that is not known, it is not brought forward.
---@param tx Transaction
---@param message Message
---@param digest OpenDigest
---@param due number
local function move(tx, message, digest, due)
  local opening = message.window and (timeline.opening_from(tx, message.window.id, due) or message.due)
  local stays_first = message.group and grouped.holds_first_place(tx, message) or nil
  countdown.stop(tx, message)
  messages.restart(tx, message, due, opening, stays_first)
  digest.due = message.due
end

-- Closes a digest that is full, and makes it due at once. One that is held is then due when it is resumed.
---@param tx Transaction
---@param call ScheduleCall
---@param key string
---@param digest OpenDigest
local function close_full(tx, call, key, digest)
  open.set(tx, key, false)
  local message = find(tx, call, key, digest.number)
  if message and message.hold then
    message.hold.remaining = 0
    record.update_fields(message)
    messages.save_record(tx, message)
  elseif message and message.due > tx.now then
    move(tx, message, digest, tx.now)
  end
end

-- Returns nil if the id that it would get is taken.
---@param tx Transaction
---@param call ScheduleCall
---@param run Run
---@param template Template
---@param key string
---@return OpenDigest?
local function open_digest(tx, call, run, template, key)
  local number = insert.next_sequence(tx, call.batch)
  local id = open.id(key, number)
  if stored.find(tx, id) then
    return nil
  end
  template = run.max_delay and schedule_runs.debounced(tx, template, run.max_delay) or template
  insert.add(tx, call.batch, template, id, '')
  call.room, call.accepted = call.room - 1, call.accepted + 1
  return {
    number = number, due = template.due, needs_record = (template.deadline or template.expires) ~= nil,
    count = 0, max_items = run.digest.max_items, bytes = 0, attributes = run.digest.attributes,
  }
end

---@param tx Transaction
---@param call ScheduleCall
---@param key string
---@param number number
---@return Insertion, State?, number?, number?
local function repeated(tx, call, key, number)
  local message = find(tx, call, key, number)
  if message then
    return Insertion.KEPT, message.state, message.due, number
  end
  local state, ended = items.ending_of(tx, number)
  return Insertion.KEPT, state or State.CANCELLED, ended or tx.now, number
end

-- Returns the outcome for the item at `position`, and its digest's state, due time and number.
---@param tx Transaction
---@param call ScheduleCall
---@param run Run
---@param template Template
---@param position number
---@return Insertion, State?, number?, number?
function add_item.one(tx, call, run, template, position)
  local args = call.args
  local key, entry, payload = args.digest_keys[position], args.ids[position], args.payloads[position]
  local earlier = items.find(tx, entry)
  if earlier then
    return repeated(tx, call, key, earlier)
  elseif template.due > tx.now + Limit.HORIZON then
    return Insertion.TOO_FAR_AHEAD
  end

  local digest, message, size = open.get(tx, key) or nil, nil, #payload - #key
  if digest and (digest.needs_record or digest.due <= tx.now) then
    message = confirm_open(tx, call, key, digest)
    digest = message and digest
  end
  if digest and digest.attributes ~= run.digest.attributes then
    return Insertion.OTHER_ATTRIBUTES
  elseif digest and digest.bytes + size > DigestLimit.BYTES then
    close_full(tx, call, key, digest)
    digest, message = nil, nil
  end

  local outcome = digest and Insertion.APPENDED or Insertion.CREATED
  digest = digest or call.room > 0 and open_digest(tx, call, run, template, key) or nil
  if not digest then
    return call.room > 0 and Insertion.EXISTS or Insertion.QUEUE_FULL
  elseif message and message.deadline and message.deadline > tx.now then
    -- A window may already have put the digest past its deadline.
    move(tx, message, digest, math.min(template.due, math.max(message.deadline, message.due)))
  end
  items.add(tx, digest, entry, payload)
  digest.count, digest.bytes = digest.count + 1, digest.bytes + size
  open.set(tx, key, digest)
  if digest.count >= digest.max_items then
    close_full(tx, call, key, digest)
  end
  if outcome == Insertion.APPENDED then
    partition.count(tx, Total.APPENDED, 1)
    if tx.settings.keep_history then
      history.add_event(tx, EventKind.APPENDED, open.id(key, digest.number), digest.due, 0, tx.call.actor)
    end
  end
  return outcome, message and message.state, digest.due, digest.number
end

return add_item
