-- Reads the next records, with all else that is stored about their messages.
--
-- Work: about 384 records, and 1 MiB or one payload from outside them.
local payloads = require('core.payloads')
local record = require('core.record')
local done_bodies = require('features.done_bodies')
local open_digests = require('features.digests.open')
local group_cache = require('features.groups.cache')
local returned = require('features.groups.returned')
local windows = require('features.windows.definitions')

local COUNT, MAX_BYTES = '384', 2 ^ 20

---@param key string
---@param args ReadMessages
---@return string[]
---@return string?
local function read_rows(key, args)
  if args.cursor then
    local cursor, rows = unpack(redis.call('HSCAN', key, args.cursor, 'COUNT', COUNT))
    return rows, cursor ~= '0' and cursor or nil
  end
  local rows = {}
  for i, bytes in ipairs(redis.call('HMGET', key, unpack(args.ids))) do
    if bytes then
      rows[#rows + 1], rows[#rows + 2] = args.ids[i], bytes
    end
  end
  return rows, nil
end

-- Unlike `messages.find`, it removes nothing that is past its time.
---@param tx Transaction
---@param message Message
---@param details MessageDetails
local function read_state(tx, message, details)
  local keys = tx.keys
  local set = (message.group or message.level or message.window) and keys.grouped_due or keys.due
  if message.hold then
    details.state = State.HELD
  elseif redis.call('ZSCORE', set, message.member) then
    details.state = State.SCHEDULED
    details.is_returned = message.group and returned.contains(tx, group_cache.get(tx, message.group),
      GroupPlace.encode({ level = message.level or Level.NORMAL, due = message.due, member = message.member }))
  else
    details.since = tonumber(redis.call('ZSCORE', keys.dead, message.member))
    details.state = (details.since or message.damaged) and State.DEAD or State.LEASED
  end
end

---@param tx Transaction
---@param message Message
---@param details MessageDetails
---@return number bytes
local function describe(tx, message, details)
  if message.ended then
    details.state, details.since = State.DONE, message.ended
  else
    read_state(tx, message, details)
  end
  details.progress, details.is_damaged = message.progress, message.damaged
  details.payload = (message.external or message.damaged) and payloads.read(tx, message) or nil
  details.window = message.window and windows.get(tx, message.window.id)
  local digest = message.has_items and open_digests.of_message(tx, message)
  details.open_digest = digest and OpenDigest.encode(digest) or nil
  return #(details.payload or '') + #(details.window or '')
end

---@param tx Transaction
---@param args ReadMessages
---@return MessagesRead
return function(tx, args)
  local keys, all, bytes_left = tx.keys, {}, MAX_BYTES
  local rows, cursor = read_rows(args.of_done and keys.done or keys.records, args)
  local has_progress = not args.of_done and redis.call('EXISTS', keys.progress) == 1
  local has_leases = redis.call('EXISTS', keys.lease_ends) == 1
  for i = 1, #rows, 2 do
    local id, bytes, message = rows[i], rows[i + 1], nil
    if args.of_done then
      message = done_bodies.read(tx, id, bytes)
    else
      -- Every dead letter has its progress, so a plain record without one is waiting unless it is leased.
      local progress = has_progress and redis.call('HGET', keys.progress, id)
      if progress or not record.plain_sequence(bytes)
        or has_leases and not redis.call('ZSCORE', keys.due, record.member(id, bytes))
      then
        message = record.decode(id, bytes, progress)
      end
    end
    if message then
      local details = { position = (i - 1) / 2 }
      all[#all + 1], bytes_left = details, bytes_left - (bytes_left > 0 and describe(tx, message, details) or 0)
    end
  end
  return { cursor = cursor, rows = rows, details = all }
end
