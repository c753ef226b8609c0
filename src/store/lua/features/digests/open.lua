-- The hash `open-digests`, which has the digest that takes each key's next item. A digest is closed once it is
-- no longer there.
local open = {}

local ID_FORMAT = '%s' .. DigestId.SEPARATOR .. '%0' .. DigestId.DIGITS .. 'd'

---@class OpenDigests
---@field by_key table<string, OpenDigest|false>
---@field changed table<string, boolean>

---@class Transaction
---@field open_digests? OpenDigests

---@param tx Transaction
---@return OpenDigests
local function cache(tx)
  tx.open_digests = tx.open_digests or { by_key = {}, changed = {} }
  return tx.open_digests
end

---@param key string
---@param number number
---@return string
function open.id(key, number)
  return string.format(ID_FORMAT, key, number)
end

-- Reads the digests of many keys with one command.
---@param tx Transaction
---@param keys string[]
function open.preload(tx, keys)
  local by_key, stored = cache(tx).by_key, redis.call('HMGET', tx.keys.open_digests, unpack(keys))
  for i = 1, #keys do
    if by_key[keys[i]] == nil then
      local bytes = stored[i]
      by_key[keys[i]] = bytes and #bytes == OpenDigest.BYTES and OpenDigest.decode(bytes)
    end
  end
end

---@param tx Transaction
---@param key string
---@return OpenDigest|false
function open.get(tx, key)
  local by_key = (tx.open_digests or cache(tx)).by_key
  if by_key[key] == nil then
    open.preload(tx, { key })
  end
  return by_key[key]
end

-- Stores a key's digest when the script ends. With false, it closes the one that is there.
---@param tx Transaction
---@param key string
---@param digest OpenDigest|false
function open.set(tx, key, digest)
  local all = tx.open_digests or cache(tx)
  all.by_key[key], all.changed[key] = digest, true
end

-- Returns a message's key and entry, if it is an open digest.
---@param tx Transaction
---@param message Message
---@return string
---@return OpenDigest|false
local function entry_of(tx, message)
  local key = string.sub(message.id, 1, -1 - #DigestId.SEPARATOR - DigestId.DIGITS)
  local digest = open.get(tx, key)
  return key, digest and digest.number == (message.accepted or message.sequence) and digest
end

---@param tx Transaction
---@param message Message
---@return OpenDigest|false
function open.of_message(tx, message)
  return (select(2, entry_of(tx, message)))
end

---@param tx Transaction
---@param message Message
function open.close(tx, message)
  local key, digest = entry_of(tx, message)
  if digest then
    open.set(tx, key, false)
  end
end

-- Records that a digest's due time or state is about to change, so that only its record will tell them.
---@param tx Transaction
---@param message Message
function open.note_change(tx, message)
  local key, digest = entry_of(tx, message)
  if digest then
    digest.needs_record = true
    open.set(tx, key, digest)
  end
end

---@param tx Transaction
function open.flush(tx)
  local all, fields, size, closed = cache(tx), {}, 0, {}
  for key in pairs(all.changed) do
    local digest = all.by_key[key]
    if digest then
      fields[size + 1], fields[size + 2], size = key, OpenDigest.encode(digest), size + 2
    else
      closed[#closed + 1] = key
    end
  end
  if size > 0 then
    redis.call('HSET', tx.keys.open_digests, unpack(fields))
  end
  if #closed > 0 then
    redis.call('HDEL', tx.keys.open_digests, unpack(closed))
  end
end

return open
