-- The steps of the migration to format 3, which `v3.rs` describes. The first argument names the step.
--
-- A format of 'to-3' is the mark. Versions 0.1.0 and 0.2.0 refuse whatever has a format that is not theirs.
local MARK, FORMAT = 'to-3', '3'
local meta_key = KEYS[1]
local format = redis.call('HGET', meta_key, 'format')
local steps = {}

-- Marks what is in an older format. What has not been set up yet needs no conversion.
local function mark()
  if not format or format == '1' or format == '2' then
    if format == '2' then
      redis.call('HSET', meta_key, 'was_format_2', '1')
    end
    format = format and MARK or FORMAT
    redis.call('HSET', meta_key, 'format', format)
  end
end

-- Returns 1 if the store has yet to be converted.
---@return number
function steps.mark_registry()
  mark()
  return format == MARK and 1 or 0
end

steps.mark_partition = mark

-- An entry starts with a generation and a revision. After format 1, a zero byte and the format follow.
local NUMBERS_BYTES = 14

---@param entry string
---@return string
local function settings_of(entry)
  return string.sub(entry, NUMBERS_BYTES + (string.byte(entry, NUMBERS_BYTES + 1) == 0 and 3 or 1))
end

-- Returns the name and the settings of the next queues from a cursor on, and then the next cursor.
---@return string[]
function steps.read_definitions()
  local cursor, found = unpack(redis.call('HSCAN', KEYS[2], ARGV[2], 'COUNT', '256'))
  for i = 2, #found, 2 do
    found[i] = settings_of(found[i])
  end
  found[#found + 1] = cursor
  return found
end

function steps.convert_definitions()
  local queues, names, newer_names = unpack(KEYS, 2)
  for i = 2, format == MARK and #ARGV or 0 do
    local entry = redis.call('HGET', queues, ARGV[i])
    if entry then
      redis.call('HSET', queues, ARGV[i], string.sub(entry, 1, NUMBERS_BYTES) .. '\0\3' .. settings_of(entry))
      redis.call('ZADD', names, '0', ARGV[i])
      redis.call('ZREM', newer_names, ARGV[i])
    end
  end
end

function steps.finish()
  if format == MARK then
    redis.call('UNLINK', KEYS[4])
    redis.call('HSET', meta_key, 'format', FORMAT)
  end
end

local RENAMED = {
  chore_at = 'next_deadline', pace = 'next_claim_at', promised_turn = 'promised_slice', line = 'waiting_servers',
  history = 'replication_id', lost_claims = 'failover_at',
}
local MOVED_TO_SETTINGS = { 'groups', 'push', 'window', 'keep_history', 'pack_after' }

---@param value string|number|false
---@return number?
local function unless_zero(value)
  return tonumber(value) ~= 0 and tonumber(value) or nil
end

-- Returns the settings as one map. They were a binary layout, and several more fields of the meta hash.
---@param old table<string, string|false>
---@return string
local function convert_settings(old)
  local paused, capacity, keep_done, keep_dead, interval, copy_to, policy_at =
    struct.unpack('>BI7I7I7dHc0', old.settings or '')
  local ordered, group_concurrency, group_interval = 0, 0, 0
  if old.groups and old.groups ~= '' then
    ordered, group_concurrency, group_interval = struct.unpack('>BI4d', old.groups or '')
  end
  return cmsgpack.pack({
    paused = paused == 1 or nil, policy = string.sub(old.settings or '', policy_at), capacity = unless_zero(capacity),
    keep_done = unless_zero(keep_done), keep_dead = unless_zero(keep_dead), interval = unless_zero(interval),
    keep_history = unless_zero(old.keep_history), pack_after = unless_zero(old.pack_after),
    copy_to = copy_to ~= '' and copy_to or nil, push_concurrency = unless_zero(old.push),
    has_window = old.window and true or nil, ordered = ordered == 1 or nil,
    group_concurrency = unless_zero(group_concurrency), group_interval = unless_zero(group_interval),
  })
end

local RECURRING, INDEX, GROUPS, PUSH, HOLDS, WINDOWS, HISTORY, PACKING = 1, 2, 4, 8, 16, 32, 64, 128

-- Returns the bits of the features that the partition uses.
---@param old table<string, string|false>
---@return number
local function features(old)
  local recurring, endpoints, held, windows, history = unpack(KEYS, 2)
  local function has(key)
    return redis.call('EXISTS', key) == 1
  end
  -- No key shows a leased message that has a priority, or a schedule whose messages will have a group.
  return (has(recurring) and RECURRING or 0) + (old.was_format_2 and INDEX + GROUPS or 0)
    + (has(endpoints) and PUSH or 0) + (has(held) and HOLDS or 0) + (has(windows) and WINDOWS or 0)
    + ((old.keep_history or has(history)) and HISTORY or 0) + (old.pack_after and PACKING or 0)
end

function steps.convert_partition()
  if format ~= MARK then
    return
  end
  local old = {}
  for _, field in ipairs({ 'settings', 'was_format_2', unpack(MOVED_TO_SETTINGS) }) do
    old[field] = redis.call('HGET', meta_key, field)
  end
  -- What a deleted queue has left has no settings.
  if old.settings then
    local is_whole, settings = pcall(convert_settings, old)
    redis.call('HSET', meta_key, 'features', string.format('%d', features(old)))
    redis.call('HSET', meta_key, 'untagged_before', (redis.call('TIME')[1] + 1) .. '000000')
    if old.pack_after then
      redis.call('HSET', meta_key, 'unlisted_pages_after', '')
    end
    -- A partition whose settings are damaged is set up again from the registry, and keeps its messages.
    if is_whole then
      redis.call('HSET', meta_key, 'settings', settings)
    else
      redis.call('HDEL', meta_key, 'generation', 'revision', 'settings')
    end
  end
  for from, to in pairs(RENAMED) do
    local value = redis.call('HGET', meta_key, from)
    if value then
      redis.call('HSET', meta_key, to, value)
      redis.call('HDEL', meta_key, from)
    end
  end
  redis.call('HDEL', meta_key, 'was_format_2', 'min_writer', unpack(MOVED_TO_SETTINGS))
  redis.call('HSET', meta_key, 'format', FORMAT)
end

return steps[ARGV[1]]()
