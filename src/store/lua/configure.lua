-- Sets a partition up, or brings it in line with a newer definition from the registry.
--
-- ARGV   4  the definition's revision
--        5  the settings: paused (B), capacity, keep_done, keep_dead (I7 each), microseconds
--           between claims (d), the length (H) and names of copy_to, retry policy
-- Reply  the frame of `script`, with status ok, deleted or format
-- Work   constant
local partition = require('partition')
local revision, settings = tonumber(ARGV[4]), ARGV[5]
local meta_key = partition.keys.meta

local function reply(status)
  return { status, partition.now, '', false }
end

local meta = redis.call('HMGET', meta_key, 'format', 'generation', 'revision', 'settings')
local generation = tonumber(meta[2]) or 0
if meta[1] and tonumber(meta[1]) ~= partition.format then
  return reply('format')
elseif generation > partition.generation or (generation == partition.generation and not meta[4]) then
  return reply('deleted')
elseif generation == partition.generation and tonumber(meta[3]) >= revision then
  return reply('ok')
end
redis.call('HSET', meta_key,
  'format', partition.int(partition.format),
  'generation', partition.int(partition.generation),
  'revision', ARGV[4],
  'settings', settings,
  'chore_at', '0')
redis.call('HDEL', meta_key, 'sealed')
redis.call('PERSIST', meta_key)
partition.hint('s', partition.now)
return reply('ok')
