-- Stores new messages, with one Redis command for many.
--
-- Building strings is most of what a script costs, so this builds only a member and a record for each
-- message, and joins those by hand from parts that a template has encoded.
local messages = require('core.messages')
local partition = require('core.partition')
local record = require('core.record')
local waiting = require('core.waiting')
local group_cache = require('features.groups.cache')
local grouped = require('features.groups.waiting')
local history = require('features.history')
local index = require('features.index')
local windows = require('features.windows.definitions')
local insert = {}

-- What several messages share.
---@class Template: RecordValues
---@field new_window? NewWindow
---@field score? string The due time as Redis takes it.
---@field first? string What comes before the sequence number in the record.
---@field rest? string What comes between the sequence number and the payload.

-- The messages that the next `flush` stores.
---@class Batch
---@field fields string[] Pairs of an id and a record.
---@field size number
---@field scored string[] Pairs of a due time and a member, for the sorted set `due`.
---@field scored_size number
---@field earliest number The earliest of those times.
---@field grouped { template: Template, member: string }[] Those that wait in a group instead.
---@field high string The next sequence number is kept as its first bytes and the value of its last one, so
---@field low number that it need not be encoded for each message. This is 256 if there is none.

-- The lists get room for `count` messages, since they would otherwise have to grow many times.
---@param count number
---@return Batch
function insert.begin(count)
  local none = {}
  return {
    fields = { unpack(none, 1, 2 * count) }, size = 0, scored = { unpack(none, 1, 2 * count) }, scored_size = 0,
    earliest = Limit.NEVER, grouped = {}, high = '', low = 256,
  }
end

-- Encodes what a template's messages share.
---@param template Template
---@return Template
function insert.prepare(template)
  local bytes = record.encode(template, '')
  template.score, template.rest = int(template.due), string.sub(bytes, RecordHead.DUE_AT)
  template.first = string.sub(bytes, 1, RecordHead.SEQUENCE_AT - 1)
  return template
end

-- Reserves every sequence number that differs from the next one only in its last byte.
---@param tx Transaction
---@param batch Batch
local function reserve_sequences(tx, batch)
  local sequence = partition.next_sequence(tx)
  batch.high, batch.low = string.sub(Member.encode({ sequence = sequence, id = '' }), 1, -2), sequence % 256
  partition.set_sequence(tx, sequence + 255 - batch.low)
end

-- Returns the sequence number that the next message will get.
---@param tx Transaction
---@param batch Batch
---@return number
function insert.next_sequence(tx, batch)
  return batch.low == 256 and math.max(tx.now, tx.sequence + 1) or tx.sequence - 255 + batch.low
end

-- Buffers a message. `old` is the message that it replaces, if any.
---@param tx Transaction
---@param batch Batch
---@param template Template
---@param id string
---@param payload string
---@param old? Message
function insert.add(tx, batch, template, id, payload, old)
  if tx.settings.keep_history then
    history.add_event(tx, old and EventKind.REPLACED or EventKind.SCHEDULED, id, template.due, 0, tx.call.actor)
  end
  if batch.low == 256 then
    reserve_sequences(tx, batch)
  end
  local first, sequence = template.first, batch.high .. string.char(batch.low)
  local member, seen, external = sequence .. id, old and old.seen, #payload > record.MAX_INLINE_BYTES
  if seen or external then
    first = string.char(template.flags + (seen and RecordFlag.SEEN or 0) + (external and RecordFlag.EXTERNAL or 0))
  end
  if external then
    redis.call('HSET', tx.keys.bodies, id, payload)
    payload = ''
  end
  if template.expires then
    messages.watch_expiry(tx, template.expires, member)
  end
  if template.group or template.tags then
    index.add(tx, template, member)
  end
  if template.new_window then
    windows.retain(tx, template.new_window, template.group ~= nil)
  end
  if template.group or template.level or template.window then
    batch.grouped[#batch.grouped + 1] = { template = template, member = member }
  else
    batch.scored[batch.scored_size + 1], batch.scored[batch.scored_size + 2] = template.score, member
    batch.scored_size, batch.earliest = batch.scored_size + 2, math.min(batch.earliest, template.due)
  end
  batch.fields[batch.size + 1], batch.fields[batch.size + 2] = id, first .. sequence .. template.rest .. payload
  batch.low, batch.size = batch.low + 1, batch.size + 2
end

-- Buffers the messages from `from` to `to` as `add` does, for as long as they need only a record and a place
-- in `due`. It stops at the first that is in `taken` or is large, and returns its position. Most messages come
-- this way, so the loop is kept short.
---@param tx Transaction
---@param batch Batch
---@param template Template
---@param args Schedule
---@param from number
---@param to number
---@param taken (string|false)[]
---@return number
function insert.add_plain(tx, batch, template, args, from, to, taken)
  if tx.settings.keep_history or template.expires or template.fields then
    return from
  end
  local ids, payloads, fields, scored, char = args.ids, args.payloads, batch.fields, batch.scored, string.char
  local first, rest, score, max_bytes = template.first, template.rest, template.score, record.MAX_INLINE_BYTES
  local i, at, shift, high, low = from, batch.size, batch.scored_size - batch.size, batch.high, batch.low
  while i <= to do
    local id, payload = ids[i], payloads[i]
    if taken[i] or #payload > max_bytes then
      break
    elseif low == 256 then
      reserve_sequences(tx, batch)
      high, low = batch.high, batch.low
    end
    local last = char(low)
    at = at + 2
    fields[at - 1], fields[at] = id, first .. high .. last .. rest .. payload
    scored[at + shift - 1], scored[at + shift] = score, high .. last .. id
    low, i = low + 1, i + 1
  end
  batch.size, batch.scored_size, batch.low = at, at + shift, low
  batch.earliest = i > from and math.min(batch.earliest, template.due) or batch.earliest
  return i
end

---@param tx Transaction
---@param batch Batch
function insert.flush(tx, batch)
  if batch.size > 0 then
    redis.call('HSET', tx.keys.records, unpack(batch.fields, 1, batch.size))
    partition.set_sequence(tx, tx.sequence - (256 - batch.low))
    batch.size, batch.low = 0, 256
  end
  if batch.scored_size > 0 then
    waiting.add_many(tx, batch.scored, batch.scored_size, batch.earliest)
    batch.scored_size, batch.earliest = 0, Limit.NEVER
  end
  if #batch.grouped > 0 then
    local names = {}
    for i, new in ipairs(batch.grouped) do
      names[i] = new.template.group or ''
    end
    group_cache.preload(tx, names)
    for _, new in ipairs(batch.grouped) do
      grouped.add(tx, new.template, new.member)
    end
    batch.grouped = {}
  end
end

return insert
