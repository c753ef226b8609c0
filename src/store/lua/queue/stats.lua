-- Counts what a partition holds.
--
-- ARGV   4...  the names of counters in the meta hash
-- Reply  { { scheduled, overdue, leased, dead, recurring schedules, the first due time, groups,
--            blocked groups, the first time at which a claim may find something, held,
--            each field of ARGV... },
--          the failing endpoints as in `push/endpoints` }
-- Work   logarithmic
local transition = require('transition')
local context = require('context')
local waiting = require('waiting')
local messages = require('messages')
local partition = require('partition')
local keys = context.keys
local MAX_ENDPOINTS = 10

local function count_groups()
  if not context.has_groups then
    return 0, 0
  end
  require('groups/cache').save()
  require('write_buffer').flush(keys.blocked_groups)
  local groups = redis.call('HLEN', keys.groups) - redis.call('HEXISTS', keys.groups, '')
  return groups, redis.call('ZCARD', keys.blocked_groups)
end

return transition.run(function()
  local scheduled, dead = waiting.count_between(0, context.NEVER), redis.call('ZCARD', keys.dead)
  local groups, blocked_groups = count_groups()
  local held = keys.held and redis.call('ZCARD', keys.held) or 0
  local reply = {
    scheduled,
    waiting.count_between(0, context.now + 1),
    math.max(0, messages.count() - scheduled - dead - held),
    dead,
    redis.call('HLEN', keys.recurring),
    waiting.earliest(),
    groups,
    blocked_groups,
    waiting.earliest_claimable(),
    held,
  }
  for _, total in ipairs(redis.call('HMGET', keys.meta, unpack(ARGV, 4))) do
    reply[#reply + 1] = tonumber(total) or 0
  end
  return { reply, partition.push and require('push/endpoints').failing(MAX_ENDPOINTS) or { 0, {} } }
end)
