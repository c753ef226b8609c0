-- Stores what another store had besides its messages.
--
-- Work: 256 entries, and 1 MiB or one entry.
local done = require('core.done')
local partition = require('core.partition')
local write_buffer = require('core.write_buffer')
local ended_tags = require('features.ended_tags')
local group_cache = require('features.groups.cache')
local endpoints = require('features.push.endpoints')
local recurring = require('features.recurring')
local group_settings = require('operations.group_settings')

-- Returns how many were there already.
---@param hash string
---@param set string
---@param entries RestoredEntry[]
---@return number
local function put_all(hash, set, entries)
  local fields, scored = {}, {}
  for i, entry in ipairs(entries) do
    fields[2 * i - 1], fields[2 * i] = entry.name, entry.value
    scored[2 * i - 1], scored[2 * i] = int(entry.time), entry.name
  end
  if #entries == 0 then
    return 0
  end
  redis.call('ZADD', set, unpack(scored))
  return #entries - redis.call('HSET', hash, unpack(fields))
end

-- Returns how many were there already, whether or not they were kept whole.
---@param tx Transaction
---@param entries RestoredEntry[]
---@return number
local function put_ended(tx, entries)
  local repeats = 0
  for _, entry in ipairs(tx.uses.done_bodies and entries or {}) do
    if redis.call('HEXISTS', tx.keys.done, entry.name) == 1 then
      done.forget(tx, { entry.name })
      repeats = repeats + 1
    end
  end
  return repeats + put_all(tx.keys.done, tx.keys.done_times, entries)
end

-- Returns 1 if it was there already.
---@param tx Transaction
---@param schedule RestoredSchedule
---@return number
local function put_schedule(tx, schedule)
  local keys, name = tx.keys, schedule.name
  local entry = ScheduleEntry.encode({ version = partition.next_sequence(tx), timing = schedule.timing })
  redis.call('HSET', keys.recurring_bodies, name, schedule.payload)
  redis.call('ZADD', keys.recurring_names, '0', name)
  if schedule.earlier then
    redis.call('HSET', keys.meta, Meta.EARLIER .. name, schedule.earlier)
  end
  recurring.set_next_tick(tx, name, schedule.tick)
  return 1 - redis.call('HSET', keys.recurring, name, entry)
end

---@param tx Transaction
---@param restored RestoredGroup
local function put_group(tx, restored)
  local group = group_cache.edit(tx, restored.name)
  if restored.endpoint then
    group_settings.replace_endpoint(tx, group, restored.endpoint)
  end
  if restored.health then
    endpoints.restore_health(tx, group.name, restored.health)
  end
  group.next_claim_at = restored.next_claim_at
  group_settings.set_override(tx, group, restored.overrides)
end

---@param tx Transaction
---@param digest RestoredEndedDigest
local function put_ended_digest(tx, digest)
  local member = EndedDigest.encode({ number = digest.number, left = digest.left })
  redis.call('ZADD', tx.keys.ended_digests, int(digest.forget_at), member)
  for _, entry in ipairs(digest.item_ids) do
    write_buffer.add(tx, tx.keys.item_ids, int(digest.number), entry)
  end
end

---@param tx Transaction
---@param args RestoreEntries
---@return Repeats
return function(tx, args)
  local keys = tx.keys
  local repeats = {
    messages = 0, ended = put_ended(tx, args.ended),
    histories = put_all(keys.history, keys.history_times, args.histories), schedules = 0,
  }
  put_all(keys.dead_copy_bodies, keys.dead_copies, args.dead_copies)
  for _, entry in ipairs(args.ended_tags) do
    if ended_tags.read(tx, entry.name) then
      ended_tags.remove(tx, entry.name)
    end
    ended_tags.put(tx, entry.name, (EndedTags.decode(entry.value)))
  end
  for _, digest in ipairs(args.ended_digests) do
    put_ended_digest(tx, digest)
  end
  for _, schedule in ipairs(args.schedules) do
    repeats.schedules = repeats.schedules + put_schedule(tx, schedule)
  end
  for _, group in ipairs(args.groups) do
    put_group(tx, group)
  end
  return repeats
end
