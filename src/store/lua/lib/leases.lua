-- One lease covers all the messages that one claim gave to one stream, 256 at most.
--
-- leases      TOKEN      audited revocations (I7), open count (H), one mark for each message
--             TOKEN 'm'  the members, as MessagePack
-- lease_ends  TOKEN                   ends the messages marked HELD
--             TOKEN index (B) member  ends one message marked EXTENDED
--
-- A token is the replica (I4), the stream (I4) and a serial number (I4). Indexes count from 0.
local context = require('context')
local partition = require('partition')
local keys, int = context.keys, context.int
local leases = { TOKEN = 12, TICKET = '>c12BI7' }
local HELD, EXTENDED, SETTLED = 104, 120, 46 -- h x .
local loaded = {}

function leases.grant(token, members, ends)
  redis.call('HSET', keys.leases,
    token, struct.pack('>I7H', partition.revoked, #members) .. string.rep('h', #members),
    token .. 'm', cmsgpack.pack(members))
  redis.call('ZADD', keys.lease_ends, int(ends), token)
  partition.chore(ends)
end

-- A lease that has ended comes back with no marks.
function leases.load(token)
  local lease = loaded[token]
  if not lease then
    lease = { token = token, open = 0, marks = '', changes = {} }
    local bytes = redis.call('HGET', keys.leases, token)
    if bytes and #bytes > 9 then
      lease.audited, lease.open = struct.unpack('>I7H', bytes)
      lease.marks = string.sub(bytes, 10)
    end
    loaded[token] = lease
  end
  return lease
end

local function mark(lease, index)
  return lease.changes[index] or string.byte(lease.marks, index + 1) or SETTLED
end

local function own_end(lease, index, member)
  return lease.token .. string.char(index) .. member
end

function leases.holds(lease, index)
  return mark(lease, index) ~= SETTLED
end

-- Ends one delivery, and says whether it was still running.
function leases.settle(lease, index, sequence, id)
  local was = mark(lease, index)
  if was == SETTLED then
    return false
  elseif was == EXTENDED then
    redis.call('ZREM', keys.lease_ends, own_end(lease, index, struct.pack('>I7', sequence) .. id))
  end
  lease.changes[index], lease.open, lease.changed = SETTLED, lease.open - 1, true
  return true
end

-- Gives one message an end of its own.
function leases.extend(lease, index, member, ends)
  redis.call('ZADD', keys.lease_ends, int(ends), own_end(lease, index, member))
  partition.chore(ends)
  lease.changes[index], lease.changed = EXTENDED, true
end

local function entry(index, member)
  local sequence = struct.unpack('>I7', member)
  return { index = index, member = member, sequence = sequence, id = string.sub(member, 8) }
end

-- The running deliveries of a lease; with `held_only`, those that have not been extended.
function leases.entries(lease, held_only)
  local entries = {}
  local packed = lease.open > 0 and redis.call('HGET', keys.leases, lease.token .. 'm')
  local ok, members = pcall(cmsgpack.unpack, packed)
  for position, member in ipairs(ok and type(members) == 'table' and members or {}) do
    local state = mark(lease, position - 1)
    if state == HELD or (state == EXTENDED and not held_only) then
      entries[#entries + 1] = entry(position - 1, member)
    end
  end
  return entries
end

-- The lease and the running deliveries that a member of `lease_ends` stands for.
function leases.ending(name)
  local lease = leases.load(string.sub(name, 1, leases.TOKEN))
  if #name <= leases.TOKEN then
    return lease, leases.entries(lease, true)
  end
  local only = entry(string.byte(name, leases.TOKEN + 1), string.sub(name, leases.TOKEN + 2))
  return lease, leases.holds(lease, only.index) and { only } or {}
end

local function save(lease)
  if lease.open == 0 then
    redis.call('HDEL', keys.leases, lease.token, lease.token .. 'm')
    redis.call('ZREM', keys.lease_ends, lease.token)
    return
  end
  local marks = lease.marks
  for index, state in pairs(lease.changes) do
    marks = string.sub(marks, 1, index) .. string.char(state) .. string.sub(marks, index + 2)
  end
  redis.call('HSET', keys.leases, lease.token, struct.pack('>I7H', lease.audited, lease.open) .. marks)
end

-- Saves changed leases, and tells each holder what `lease.news` says: a answered, l lapsed or
-- c counted. Returns the caller's own notices, each a token, open count (H) and news (c1).
function leases.close()
  local own = {}
  for token, lease in pairs(loaded) do
    if lease.changed then
      save(lease)
    end
    if lease.news and #token == leases.TOKEN then
      local replica, stream = struct.unpack('>I4I4', token)
      local notice = token .. struct.pack('>Hc1', lease.open, lease.news)
      -- A lapse goes the way of the wake-up that follows it, so that it arrives first.
      if replica == context.replica and lease.news ~= 'l' then
        own[#own + 1] = notice
      elseif stream ~= 0 then
        redis.call('PUBLISH', string.format('%s:%08x', context.channel, replica), 'n' .. notice)
      end
    end
  end
  return table.concat(own)
end

return leases
