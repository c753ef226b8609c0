-- Reads a queue's definition, after changing it if it is as the caller expects.
--
-- KEYS   1  the hash of definitions   2  the sorted set of names   3  the registry's meta hash
-- ARGV   1  the format   2  the queue's name   3  get, create, replace or remove
--        4  for replace and remove: the generation and revision that the caller read
--        5  for create and replace: the new settings
-- entry  generation (I7), revision (I7), settings, which no script parses
-- Reply  { 'changed' or 'unchanged', the entry or nil }, or { 'format', nil }
-- Work   constant
local definitions, names, meta = KEYS[1], KEYS[2], KEYS[3]
local format, name, action, expected, settings = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]

local stored = redis.call('HMGET', meta, 'format', 'generation')
if stored[1] and stored[1] ~= format then
  return { 'format', false }
end
local entry = redis.call('HGET', definitions, name)
local as_expected = entry and string.sub(entry, 1, 14) == expected

if action == 'create' and not entry then
  local clock = redis.call('TIME')
  local generation = math.max(clock[1] * 1e6 + clock[2], (tonumber(stored[2]) or 0) + 1)
  entry = struct.pack('>I7I7', generation, 1) .. settings
  redis.call('HSET', meta, 'format', format, 'generation', string.format('%d', generation))
  redis.call('ZADD', names, '0', name)
elseif action == 'replace' and as_expected then
  local generation, revision = struct.unpack('>I7I7', entry)
  entry = struct.pack('>I7I7', generation, revision + 1) .. settings
elseif action == 'remove' and as_expected then
  redis.call('HDEL', definitions, name)
  redis.call('ZREM', names, name)
  return { 'changed', false }
else
  return { 'unchanged', entry }
end
redis.call('HSET', definitions, name, entry)
return { 'changed', entry }
