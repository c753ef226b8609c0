-- Stores messages as they were in another store. One that is already there makes way, since it was read earlier.
--
-- Work: 256 messages, and 1 MiB or one message.
local done = require('core.done')
local endings = require('core.endings')
local messages = require('core.messages')
local partition = require('core.partition')
local record = require('core.record')
local waiting = require('core.waiting')
local write_buffer = require('core.write_buffer')
local digest_items = require('features.digests.items')
local open_digests = require('features.digests.open')
local done_bodies = require('features.done_bodies')
local group_cache = require('features.groups.cache')
local index = require('features.index')
local packed = require('features.packing.lookup')
local windows = require('features.windows.definitions')

---@param tx Transaction
---@param ids string[]
---@return Repeats?
local function remove_earlier(tx, ids)
  local is_packed = not tx.uses.packing and {} or packed.prepare(tx, ids)
  if not is_packed then
    return nil
  end
  local repeats = { messages = 0, ended = 0, histories = 0, schedules = 0 }
  local ended = redis.call('EXISTS', tx.keys.done) == 1 and redis.call('HMGET', tx.keys.done, unpack(ids))
  for i, bytes in ipairs(redis.call('HMGET', tx.keys.records, unpack(ids))) do
    if bytes or is_packed[i] then
      local old = messages.find(tx, ids[i], bytes)
      if old then
        endings.finish(tx, { old }, endings.REPLACED)
      end
      if old and old.has_items then
        digest_items.erase(tx, old.accepted or old.sequence)
      end
      repeats.messages = repeats.messages + 1
    elseif ended and ended[i] then
      done.forget(tx, { ids[i] })
      repeats.ended = repeats.ended + 1
    end
  end
  return repeats
end

-- Returns the message to store. Two digests from different partitions can have the same number, and the second
-- then keeps its items in an ordinary payload, as an imported one does.
---@param tx Transaction
---@param message Message
---@param digest RestoredDigest
---@return Message
local function restore_digest(tx, message, digest)
  local keys, number = tx.keys, message.accepted or message.sequence
  write_buffer.flush(tx, keys.items)
  if digest_items.count_in(keys.items, number) > 0 then
    message.has_items, message.external = nil, nil
    record.update_fields(message)
    return record.decode(message.id, record.encode(message, table.concat(digest.items)))
  end
  for _, item in ipairs(digest.items) do
    write_buffer.add(tx, keys.items, int(number), item)
  end
  for _, entry in ipairs(digest.item_ids) do
    write_buffer.add(tx, keys.item_ids, int(number), entry)
  end
  if digest.open then
    open_digests.set(tx, digest.key, (OpenDigest.decode(digest.open)))
  end
  return message
end

---@param tx Transaction
---@param message Message
---@param details RestoredDetails
local function restore_state(tx, message, details)
  local keys = tx.keys
  if details.progress then
    Progress.read(message, details.progress)
    messages.save_progress(tx, message)
  end
  if details.state == State.HELD then
    redis.call('ZADD', keys.held, int(message.hold.since), message.member)
  elseif details.state == State.DEAD then
    message.died_elsewhere = true
    tx.hooks.on_dead(tx, message, redis.call('ZADD', keys.dead, int(details.since or tx.now), message.member))
  else
    messages.watch_expiry(tx, message.expires, message.member)
    waiting.add(tx, message, details.is_returned)
  end
end

---@param tx Transaction
---@param message Message
---@param details RestoredDetails
local function restore(tx, message, details)
  message = details.digest and restore_digest(tx, message, details.digest) or message
  if message.window then
    local window = { id = message.window.id, definition = details.window or '', timeline = '' }
    windows.retain(tx, window, message.group ~= nil)
  end
  if details.state == State.DONE then
    message.ended = details.since
    redis.call('HSET', tx.keys.done, message.id, messages.encode(tx, message))
    redis.call('ZADD', tx.keys.done_times, int(details.since or 0), message.id)
    done_bodies.each_entry(tx, index.add_member, message)
    return
  end
  messages.save_record(tx, message)
  if message.group or message.tags then
    index.add(tx, message, message.member)
  end
  restore_state(tx, message, details)
end

---@param tx Transaction
---@param args RestoreMessages
local function restore_others(tx, args)
  local decoded, groups = {}, {}
  for i, details in ipairs(args.details) do
    decoded[i] = record.decode(args.ids[details.position], args.records[details.position])
    groups[#groups + 1] = decoded[i].group
  end
  if groups[1] then
    group_cache.preload(tx, groups)
  end
  for i, details in ipairs(args.details) do
    restore(tx, decoded[i], details)
  end
end

---@param tx Transaction
---@param args RestoreMessages
local function restore_plain(tx, args)
  local ids, records, details = args.ids, args.records, args.details
  local fields, scored, size, earliest, other = {}, {}, 0, Limit.NEVER, 1
  for i = 1, #ids do
    if details[other] and details[other].position == i then
      other = other + 1
    else
      local id, bytes = ids[i], records[i]
      local due = RecordHead.due(bytes)
      fields[size + 1], fields[size + 2] = id, bytes
      scored[size + 1], scored[size + 2] = int(due), record.member(id, bytes)
      size, earliest = size + 2, math.min(earliest, due)
    end
  end
  if size > 0 then
    redis.call('HSET', tx.keys.records, unpack(fields))
    waiting.add_many(tx, scored, size, earliest)
  end
end

---@param tx Transaction
---@param args RestoreMessages
---@return Repeats?
return function(tx, args)
  local repeats = remove_earlier(tx, args.ids)
  if repeats then
    partition.set_sequence(tx, math.max(tx.sequence, args.sequence))
    restore_plain(tx, args)
    restore_others(tx, args)
  end
  return repeats
end
