-- Takes due messages out of the waiting set, in order, up to a count and a number of bytes.
local damaged = require('core.damaged')
local messages = require('core.messages')
local payloads = require('core.payloads')
local record = require('core.record')
local retry = require('core.retry')
local sorted_sets = require('core.sorted_sets')
local waiting = require('core.waiting')
local open_digests = require('features.digests.open')
local selection = require('features.groups.selection')
local simple_groups = require('features.groups.simple')
local push = require('features.push.claims')
local scheduled = require('operations.scheduled')
local dequeue = {}

-- These estimate what a delivery adds to a response besides its payload and error: the queue's
-- name, times, and the id both as itself and inside the receipt.
local OVERHEAD, ID_COPIES = 340, 3
-- How long a message that finds no idle subscriber is put off for.
local PUT_OFF = 500e3

-- The most to take.
---@class Bounds
---@field count number
---@field bytes number
---@field free_handlers number The most if any of them may not be held in advance.
---@field alone number|false The most if any must be delivered alone. If it is false, such a message is put off.

---@class Taken
---@field members string[]
---@field ids string[]
---@field records string[]
---@field extras Extra[]
---@field quarantined string[] The ids of damaged messages, which have been made dead letters.
---@field selection? Selection It is set if any may have a group.
---@field groups? string[] Or else, the group of each if their deliveries have already been counted.
---@field is_plain boolean Every record is plain.
---@field needs_isolation? boolean It stopped at a message that must be delivered alone.
---@field refuses_prefetch? boolean It took fewer, because they may not be held in advance.

-- Returns up to `limit` members that are due and not blocked, in the order in which to claim them.
---@param tx Transaction
---@param limit number
---@return string[]
---@return Selection?
local function peek(tx, limit)
  local key, gate = tx.keys.due, tx.settings.push_concurrency and push
  local allowed = gate and math.min(limit, (gate.queue_allowance(tx))) or limit
  local members = allowed > 0 and sorted_sets.scored_until(key, tx.now, allowed) or {}
  if not scheduled.has_grouped(tx) then
    return members, nil
  end
  local function read(count)
    local scored, places = redis.call('ZRANGE', key, '0', int(count - 1), 'WITHSCORES'), {}
    for i = 1, #scored, 2 do
      places[#places + 1] = Place.encode({ due = scored[i + 1], member = scored[i] })
    end
    return places
  end
  local first_due = members[1] and sorted_sets.first_score(key) or Limit.NEVER
  local chosen = selection.peek(tx, limit, { members = members, first_due = first_due, read = read }, gate)
  return { unpack(chosen.members) }, chosen
end

-- Returns whether the first due message must be delivered alone.
---@param tx Transaction
---@return boolean
function dequeue.next_needs_isolation(tx)
  local member = peek(tx, 1)[1]
  local message = member and messages.load(tx, Member.id(member))
  return message and message.member == member and retry.needs_isolation(tx, message) or false
end

-- Returns how many of the first members need no decoding and fit in the budget, what is left of the budget, and
-- whether all of those are plain. Most claims find nothing else, so this loop is kept short.
---@param members string[]
---@param records (string|false)[]
---@param progress (string|false)[]|false
---@param byte_budget number
---@return number, number, boolean
local function count_simple(members, records, progress, byte_budget)
  local is_plain = true
  for i = 1, #members do
    local member, bytes = members[i], records[i] or ''
    local left = byte_budget - #bytes - (OVERHEAD - Member.BYTES * ID_COPIES) - ID_COPIES * #member
    local flags = #bytes >= RecordHead.BYTES and RecordHead.flags(bytes)
    if left < 0 or flags ~= RecordFlag.PLAIN and flags ~= RecordFlag.PLAIN + RecordFlag.FIELDS
      or progress and progress[i] or RecordHead.sequence(bytes) ~= Member.sequence(member)
    then
      return i - 1, byte_budget, is_plain
    end
    byte_budget, is_plain = left, is_plain and flags == RecordFlag.PLAIN
  end
  return #members, byte_budget, is_plain
end

-- Returns the size of a message in a response, or nil if it cannot be delivered. A retry policy takes up
-- to three times its stored size there.
---@param tx Transaction
---@param message Message?
---@param member string
---@return number?
local function deliverable_size(tx, message, member)
  if not message or message.member ~= member or message.expires and message.expires <= tx.now then
    return nil
  end
  local external = message.external and payloads.external_size(tx, message)
  return external ~= 0 and #message.bytes + (external or 0) + #(message.progress or '')
    + 2 * #(message.policy or '') + OVERHEAD + ID_COPIES * #message.id or nil
end

-- Disposes of a popped member that cannot be delivered. Returns true if that makes it a dead letter.
---@param tx Transaction
---@param member string
---@param message Message?
---@return boolean
local function reject(tx, member, message)
  local is_its_own = message and message.member == member
  local lacks_body = message and is_its_own and message.external and payloads.external_size(tx, message) == 0
  if message and (message.damaged or lacks_body) then
    damaged.quarantine(tx, member, message.damaged and message.bytes or nil)
    return true
  elseif message and is_its_own then
    messages.expire(tx, message)
  -- If the record belongs to another use of the id, popping the member is enough.
  elseif not damaged.take_removal(tx, member) and not message then
    damaged.quarantine(tx, member)
    return true
  end
  return false
end

-- A limit counts a delivery from its claim, so one that waited in a worker would not run when the limit meant it to.
-- A last attempt that waited could be lost to another message's crash.
---@param tx Transaction
---@param chosen? Selection
---@return boolean
local function refuses_prefetch(tx, chosen)
  return tx.settings.interval ~= nil or Policy.max_attempts(tx.settings.policy) <= 1
    or chosen ~= nil and selection.has_limited_group(chosen)
end

-- Returns nil, and changes nothing, unless all that is to be taken is from simple groups and needs no decoding.
---@param tx Transaction
---@param bounds Bounds
---@return Taken?
local function take_from_simple_groups(tx, bounds)
  local round = simple_groups.peek(tx, math.min(bounds.count, bounds.free_handlers))
  if not round then
    return nil
  end
  local members, ids = round.members, round.ids
  local records = redis.call('HMGET', tx.keys.records, unpack(ids))
  local progress = redis.call('EXISTS', tx.keys.progress) == 1 and redis.call('HMGET', tx.keys.progress, unpack(ids))
  if count_simple(members, records, progress, bounds.bytes) < #members then
    return nil
  end
  simple_groups.claim(tx, round)
  return {
    members = members, ids = ids, records = records, extras = {}, quarantined = {}, groups = round.names,
    is_plain = false, refuses_prefetch = true,
  }
end

---@param tx Transaction
---@param bounds Bounds
---@return Taken
function dequeue.take(tx, bounds)
  local shortcut = tx.settings.ordered and simple_groups.applies(tx) and take_from_simple_groups(tx, bounds)
  if shortcut then
    return shortcut
  end
  local limit, byte_budget, alone_limit, free = bounds.count, bounds.bytes, bounds.alone, bounds.free_handlers
  local members, chosen = peek(tx, limit)
  local is_refused = #members > free and refuses_prefetch(tx, chosen)
  if is_refused then
    members = { unpack(members, 1, free) }
  end
  -- A copy has the right size, where an empty list would have to grow many times.
  local ids, listed = { unpack(members) }, #members
  ---@type Taken
  local taken = {
    members = members, ids = ids, records = ids, extras = {}, quarantined = {}, selection = chosen, is_plain = true,
    refuses_prefetch = is_refused,
  }
  if listed == 0 then
    return taken
  end
  for i = 1, listed do
    ids[i] = Member.id(members[i])
  end
  local records = redis.call('HMGET', tx.keys.records, unpack(ids))
  local progress = redis.call('EXISTS', tx.keys.progress) == 1 and redis.call('HMGET', tx.keys.progress, unpack(ids))
  local simple, bytes_left, is_plain = count_simple(members, records, progress, byte_budget)
  local examined, count, rejected, put_off = simple, simple, {}, {}
  for i = simple + 1, listed do
    local member, id, bytes = members[i], ids[i], records[i]
    local message = bytes and record.decode(id, bytes, progress and progress[i]) or tx.hooks.find_packed(tx, id)
    local size = deliverable_size(tx, message, member)
    local needs_isolation = message and size and message.progress and retry.needs_isolation(tx, message)
    if needs_isolation and not alone_limit then
      table.insert(put_off, message)
    elseif message and size then
      if needs_isolation and alone_limit then
        limit, taken.needs_isolation = math.min(limit, alone_limit), count >= alone_limit
      end
      if listed > free and not retry.has_attempts_after_this(tx, message) then
        limit, taken.refuses_prefetch = math.min(limit, math.max(count, free)), true
      end
      bytes_left = bytes_left - size
      if count >= limit or bytes_left < 0 and count > 0 then
        break
      end
      count = count + 1
      members[count], ids[count], records[count] = member, id, bytes
      if message.progress or message.external then
        local payload = message.external and payloads.read(tx, message) or nil
        table.insert(taken.extras, { position = count, progress = message.progress, payload = payload })
      end
      if message.has_items then
        open_digests.close(tx, message)
      end
    else
      table.insert(rejected, { member = member, message = message })
    end
    examined = i
  end
  local from_due = chosen and examined > 0 and selection.pop(tx, chosen, examined) or examined
  if from_due > 0 then
    -- `members` now starts with those that were taken, which are usually all that were examined.
    local first = not chosen and count == examined and members
      or redis.call('ZRANGE', tx.keys.due, '0', int(from_due - 1))
    redis.call('ZREM', tx.keys.due, unpack(first, 1, from_due))
  end
  for _, message in ipairs(put_off) do
    message.due = tx.now + PUT_OFF
    messages.save_progress(tx, message)
    waiting.add(tx, message, true)
  end
  for _, one in ipairs(rejected) do
    if reject(tx, one.member, one.message) then
      table.insert(taken.quarantined, Member.id(one.member))
    end
  end
  for i = listed, count + 1, -1 do
    members[i], ids[i], records[i] = nil, nil, nil
  end
  taken.records, taken.is_plain = records, is_plain and count == simple
  return taken
end

return dequeue
