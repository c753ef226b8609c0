-- Decodes and encodes a message's record, which is written when it is scheduled, and its progress, which
-- exists only once a delivery has failed.
local record = {}

-- What is written to make a record.
---@class RecordValues: RecordOptions, Fields
---@field sequence number
---@field due number
---@field created number
---@field flags? number
---@field seen? boolean
---@field external? boolean The payload is outside the record. See `core/payloads.lua`.

---@class Message: RecordValues, Progress
---@field id string
---@field member string
---@field bytes string Its record.
---@field payload_at number Where in the record the payload starts.
---@field progress? string Its stored Progress.
---@field state? State It is nil if it is not known, or if the message is in no sorted set or lease.
---@field damaged? boolean The record cannot be read, and counts as the payload.

-- A larger payload is stored in the hash `bodies`, so that reading a record stays cheap.
record.MAX_INLINE_BYTES = 1024

-- Returns the sequence number of a plain record, which is one with no flags. Most records are
-- plain, and the busiest scripts handle those without decoding them.
---@param bytes string|false|nil
---@return number?
function record.plain_sequence(bytes)
  if bytes and #bytes >= RecordHead.BYTES and RecordHead.flags(bytes) == RecordFlag.PLAIN then
    return RecordHead.sequence(bytes)
  end
end

-- Returns the member of a record that is whole. It copies the sequence number without decoding it.
---@param id string
---@param bytes string
---@return string
function record.member(id, bytes)
  return string.sub(bytes, RecordHead.SEQUENCE_AT, RecordHead.DUE_AT - 1) .. id
end

---@param id string
---@param bytes string
---@return Message
local function decode(id, bytes)
  ---@type Message
  local message = {
    id = id, member = record.member(id, bytes), bytes = bytes, payload_at = 0, flags = 0, sequence = 0,
    due = 0, created = 0, attempts = 0, error = '', copied = '',
  }
  message.payload_at = RecordHead.read(message, bytes)
  local flags = message.flags or 0
  if flags ~= RecordFlag.PLAIN then
    assert(flags - flags % (2 * RecordFlag.FIELDS) == RecordFlag.PLAIN)
    if flags % (2 * RecordFlag.SEEN) >= RecordFlag.SEEN then
      message.seen = true
    end
    if flags % (2 * RecordFlag.EXTERNAL) >= RecordFlag.EXTERNAL then
      message.external = true
    end
    message.payload_at = RecordOptions.read(message, bytes, message.payload_at, flags)
    if message.fields then
      Fields.read(message, message.fields)
      assert(not message.level or message.level >= 1 and message.level <= Level.LAST)
    end
  end
  return message
end

-- Returns a message that has nothing but its id.
---@param id string
---@return Message
function record.blank(id)
  return {
    id = id, member = '', bytes = '', payload_at = 1, sequence = 0, due = 0, created = 0, attempts = 0,
    error = '', copied = '',
  }
end

-- `progress` is the message's stored Progress, if it has one.
---@param id string
---@param bytes string
---@param progress? string|false
---@return Message
function record.decode(id, bytes, progress)
  local ok, message = pcall(decode, id, bytes)
  if not ok then
    message = record.blank(id)
    message.bytes, message.seen, message.damaged = bytes, true, true
  end
  if progress then
    message.progress, message.seen = progress, true
    pcall(Progress.read, message, progress)
  end
  return message
end

---@param values RecordValues
---@param payload string
---@return string
function record.encode(values, payload)
  local options, flags = RecordOptions.encode(values)
  values.flags = RecordFlag.PLAIN + flags + (values.seen and RecordFlag.SEEN or 0)
    + (values.external and RecordFlag.EXTERNAL or 0)
  return RecordHead.encode(values --[[@as RecordHead]]) .. options .. payload
end

-- Returns the payload that is inside a message's record.
---@param message Message
---@return string
function record.payload(message)
  return string.sub(message.bytes, message.payload_at)
end

-- Call this after changing any of a message's Fields, and before encoding its record.
---@param values RecordValues
function record.update_fields(values)
  local fields = Fields.encode(values)
  values.fields = fields ~= '' and fields or nil
end

-- Returns the number of a message's current or latest attempt.
---@param message Message
---@return number
function record.attempt(message)
  return message.delivery or message.attempts + (message.state == State.LEASED and 1 or 0)
end

return record
