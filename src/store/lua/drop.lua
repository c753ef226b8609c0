-- Deletes a partition. Its meta hash stays for a while without settings, to refuse calls that were
-- already on their way.
--
-- Reply  the frame of `script`, with status ok or format
-- Work   constant, since Redis frees the keys in the background
local partition = require('partition')
local meta_key, int = partition.keys.meta, partition.int

local meta = redis.call('HMGET', meta_key, 'format', 'generation')
if meta[1] and tonumber(meta[1]) ~= partition.format then
  return { 'format', partition.now, '', false }
end
if (tonumber(meta[2]) or 0) <= partition.generation then
  redis.call('UNLINK', unpack(KEYS))
  redis.call('HSET', meta_key, 'format', int(partition.format), 'generation', int(partition.generation))
  redis.call('EXPIRE', meta_key, '600')
  partition.hint('s', partition.now)
end
return { 'ok', partition.now, '', false }
