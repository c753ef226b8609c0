-- Stores messages, and settles conflicts over their ids.
--
-- ARGV    4  the number of messages, N; then N ids, N terms and N payloads
-- terms   on conflict (c1: k keep, r replace, e earliest, f fail), relative (B), due (I7),
--         jitter (I7), expire after (I7, 0 for never), then the retry policy if there is one
-- Reply   for each message: outcome (c1), state (c1), due (I7)
--         outcomes: c created, r replaced, k kept, e exists, f queue full, h past the horizon
-- Work    256 messages, and 1 MiB or one message
local script = require('script')
local partition = require('partition')
local messages = require('messages')
local done = require('done')
local intake = require('intake')
local count = tonumber(ARGV[4])
local IDS, TERMS, PAYLOADS = 4, 4 + count, 4 + 2 * count
local keys, now = partition.keys, partition.now
local STATES = { scheduled = 's', leased = 'l', dead = 'x', done = 'd', cancelled = 'c' }

-- The messages of a batch mostly share their terms, so one table serves until they change.
local function read_terms(terms)
  local conflict, relative, due, jitter, expire_after, policy_at = struct.unpack('>c1BI7I7I7', terms)
  local requested = relative == 1 and now + due or due
  local new = { terms = terms, conflict = conflict, created = now }
  new.due = math.max(requested, now) + jitter
  if expire_after > 0 then
    new.expires, new.expire_after = requested + expire_after, expire_after
  end
  if policy_at <= #terms then
    new.policy = string.sub(terms, policy_at)
  end
  new.reply = struct.pack('>c2I7', 'cs', new.due)
  return new
end

local function stands(old, new)
  if new.conflict == 'k' then
    return old.state ~= 'dead'
  end
  return new.conflict == 'f' or (new.conflict == 'e' and old.state == 'scheduled' and old.due <= new.due)
end

return script.run(function()
  local stored = redis.call('HMGET', keys.records, unpack(ARGV, IDS + 1, IDS + count))
  local limited, remembers = partition.capacity > 0, partition.keep_done > 0
  local held = limited and redis.call('HLEN', keys.records) or 0
  local replies, new, touched, created = {}, {}, {}, 0
  for i = 1, count do
    local id, bytes = ARGV[IDS + i], stored[i]
    if ARGV[TERMS + i] ~= new.terms then
      new = read_terms(ARGV[TERMS + i])
    end
    if touched[id] then
      intake.flush()
      bytes = redis.call('HGET', keys.records, id)
    end
    touched[id] = true
    local live = bytes and messages.find(id, bytes)
    if bytes and not live then
      held = held - 1
    end
    local old = live or (remembers and done.find(id))
    if new.due > now + partition.HORIZON then
      replies[i] = struct.pack('>c2I7', 'hs', 0)
    elseif old and stands(old, new) then
      replies[i] = struct.pack('>c1c1I7', new.conflict == 'f' and 'e' or 'k', STATES[old.state], old.due)
    elseif not live and limited and held >= partition.capacity then
      replies[i] = struct.pack('>c2I7', 'fs', 0)
    else
      if live then
        messages.remove(live)
        partition.count('replaced', 1)
        replies[i] = struct.pack('>c2I7', 'rs', new.due)
      else
        if old then
          done.forget(id)
        end
        held, replies[i] = held + 1, new.reply
      end
      new.id, new.seen = id, live and live.seen
      intake.add(new, ARGV[PAYLOADS + i])
      created = created + 1
    end
  end
  intake.flush()
  partition.count('scheduled', created)
  return table.concat(replies)
end, true)
