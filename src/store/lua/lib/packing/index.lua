-- Finds a packed message's page by its id. A message is packed for as long as it has an entry here.
--
-- The hash `page-index` is itself a hash table, since a field for each id would take more memory than
-- the packed message does. It maps a bucket's number (I4) to that bucket's entries. It grows and shrinks
-- by linear hashing, one bucket at a time, so no script has to rebuild it.
--
-- entry  the first 128 bits of the SHA-1 of a secret key and the id (c16), page (I4), position (B)
local context = require('context')
local totals = require('packing/totals')

local key, sub, pack = context.keys.page_index, string.sub, struct.pack
local index = {}
local DIGEST_BYTES, ENTRY_BYTES = 16, 21
-- The bounds on the average number of entries in a bucket.
local MIN_LOAD, MAX_LOAD = 10, 16
local digest_of, field_of, buckets, changed = {}, {}, {}, {}

-- Returns the highest power of two that is at most `count`.
local function power_of_two(count)
  return 2 ^ (select(2, math.frexp(count)) - 1)
end

-- Buckets from `round` on are those that have been split off in the current doubling.
local round = power_of_two(totals.buckets)

local function locate(id)
  local hex = redis.sha1hex(totals.key .. id)
  local hash = tonumber(sub(hex, 1, 12), 16)
  local number = hash % (2 * round)
  digest_of[id] = pack('>I6I6I4', hash, tonumber(sub(hex, 13, 24), 16), tonumber(sub(hex, 25, 32), 16))
  field_of[id] = pack('>I4', number < totals.buckets and number or number - round)
  return field_of[id]
end

local function read(field)
  buckets[field] = buckets[field] or redis.call('HGET', key, field) or ''
  return buckets[field]
end

local function write(field, bucket)
  buckets[field], changed[field] = bucket, true
end

-- Reads the buckets of many ids with one command.
function index.preload(ids)
  local fields = {}
  for i = 1, totals.key and #ids or 0 do
    local field = field_of[ids[i]] or locate(ids[i])
    fields[#fields + 1] = not buckets[field] and field or nil
  end
  if #fields > 0 then
    for i, bucket in ipairs(redis.call('HMGET', key, unpack(fields))) do
      buckets[fields[i]] = bucket or ''
    end
  end
end

-- Returns an id's bucket, and where its entry starts if it has one.
local function search(id)
  local bucket = read(field_of[id] or locate(id))
  local at = string.find(bucket, digest_of[id], 1, true)
  return bucket, at and at + ENTRY_BYTES - 1 <= #bucket and at
end

-- Returns the number of an id's page and its position there, or nil if it is not packed.
function index.find(id)
  if totals.key then
    local bucket, at = search(id)
    if at then
      return struct.unpack('>I4B', bucket, at + DIGEST_BYTES)
    end
  end
end

function index.remove(id)
  local bucket, at = search(id)
  if at then
    write(field_of[id], sub(bucket, 1, at - 1) .. sub(bucket, at + ENTRY_BYTES))
    totals.add('messages', -1)
  end
end

function index.add(id, number, position)
  index.remove(id)
  local field = field_of[id]
  write(field, buckets[field] .. digest_of[id] .. pack('>I4B', number, position))
  totals.add('messages', 1)
end

local function split()
  local new = totals.buckets
  round = power_of_two(new)
  local field = pack('>I4', new - round)
  local bucket, staying, moving = read(field), {}, {}
  for at = 1, #bucket - ENTRY_BYTES + 1, ENTRY_BYTES do
    local half = struct.unpack('>I6', bucket, at) % (2 * round) == new and moving or staying
    half[#half + 1] = sub(bucket, at, at + ENTRY_BYTES - 1)
  end
  write(field, table.concat(staying))
  write(pack('>I4', new), table.concat(moving))
  totals.add('buckets', 1)
end

local function merge()
  local last = totals.buckets - 1
  local from, into = pack('>I4', last), pack('>I4', last - power_of_two(last))
  write(into, read(into) .. read(from))
  write(from, '')
  totals.add('buckets', -1)
end

context.on_close(function()
  if not next(changed) then
    return
  end
  while totals.messages > MAX_LOAD * totals.buckets do
    split()
  end
  while totals.messages < MIN_LOAD * (totals.buckets - 1) do
    merge()
  end
  local filled, emptied = {}, {}
  for field in pairs(changed) do
    if buckets[field] == '' then
      emptied[#emptied + 1] = field
    else
      local size = #filled
      filled[size + 1], filled[size + 2] = field, buckets[field]
    end
  end
  if #filled > 0 then
    redis.call('HSET', key, unpack(filled))
  end
  if #emptied > 0 then
    redis.call('HDEL', key, unpack(emptied))
  end
end)

return index
