-- Leases due messages to the streams that have room, in equal shares.
--
-- ARGV   4  offers, each a token (c12), room (H) and lease (I7); none, to learn the next due time
--        5  the most bytes to take; one message is taken whatever its size
-- Reply  { when to claim next, the share of each offer, ids, records, extras, ids set aside }
-- Work   256 messages, and the bytes of ARGV 5
local script = require('script')
local partition = require('partition')
local leases = require('leases')
local harvest = require('harvest')
local packed_offers, byte_budget = ARGV[4], tonumber(ARGV[5])
local MOST = 256

local function read_offers()
  local offers, room, at = {}, 0, 1
  while at <= #packed_offers do
    local offer = {}
    offer.token, offer.room, offer.lease, at = struct.unpack('>c12HI7', packed_offers, at)
    offers[#offers + 1], room = offer, room + offer.room
  end
  return offers, math.min(room, MOST)
end

-- Deals `count` messages evenly; what does not divide goes to the first offers.
local function deal(offers, count)
  local shares = {}
  while count > 0 do
    local step = math.max(1, math.floor(count / #offers))
    for i, offer in ipairs(offers) do
      local more = math.min(step, offer.room - (shares[i] or 0), count)
      shares[i], count = (shares[i] or 0) + more, count - more
    end
  end
  return shares
end

return script.run(function()
  if partition.paused then
    return { partition.NEVER, {}, {}, {}, {}, {} }
  end
  local offers, room = read_offers()
  local members, ids, records, extras, set_aside = {}, {}, {}, {}, {}
  if room > 0 then
    members, ids, records, extras, set_aside = harvest.take(room, byte_budget)
  end
  local shares, dealt = deal(offers, #members), 0
  for i, share in ipairs(shares) do
    if share > 0 then
      local own = { unpack(members, dealt + 1, dealt + share) }
      leases.grant(offers[i].token, own, partition.now + offers[i].lease)
      dealt = dealt + share
    end
  end
  partition.count('delivered', dealt)
  return { partition.first_score(partition.keys.due), shares, ids, records, extras, set_aside }
end)
