-- Stores new messages, with one Redis command for many.
local partition = require('partition')
local record = require('record')
local messages = require('messages')
local keys = partition.keys
local intake = {}
local fields, scored, size = {}, {}, 0
local last_due, last_score

-- Takes a message that has its id, due, created and options. It is stored by the next `flush`.
function intake.add(message, payload)
  local id = message.id
  message.sequence = partition.next_sequence()
  message.member = record.member(message.sequence, id)
  message.apart = #payload > record.INLINE
  if message.apart then
    redis.call('HSET', keys.bodies, id, payload)
    payload = ''
  end
  if message.due ~= last_due then
    last_due, last_score = message.due, partition.int(message.due)
    partition.falls_due(last_due)
  end
  messages.watch_expiry(message)
  fields[size + 1], fields[size + 2] = id, record.encode(message, payload)
  scored[size + 1], scored[size + 2] = last_score, message.member
  size = size + 2
end

function intake.flush()
  if size > 0 then
    redis.call('HSET', keys.records, unpack(fields, 1, size))
    redis.call('ZADD', keys.due, unpack(scored, 1, size))
    size = 0
  end
end

return intake
