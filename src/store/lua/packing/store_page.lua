-- Swaps a page in for those of its messages that have not changed since `plan` read them.
--
-- ARGV   4  the header   5  the data   6  the earliest expiry of its messages, or 0
--        7  random bytes (c16), which become the index's key if it has none   8...  the ids
-- Reply  nil
-- Work   one page
local transition = require('transition')
local context = require('context')
local partition = require('partition')
local record = require('record')
local sorted_sets = require('sorted_sets')
local waiting = require('waiting')
local header = require('packing/header')

local keys = context.keys
local ids, expires = { unpack(ARGV, 8) }, ARGV[6] ~= '0' and tonumber(ARGV[6])

local function overlaps_another(page)
  local pages = require('packing/pages')
  local other = pages.from(header.sort_key(page, 1))
  return other and not sorted_sets.precedes(header.sort_key(page, page.count), (pages.range(other)))
end

-- Takes the unchanged messages out of the waiting set and into the index, and marks the others as gone.
-- Every change gives a message a new sequence number or a progress entry.
local function take_unchanged(page)
  local index, taken, members = require('packing/index'), {}, {}
  local progress = redis.call('EXISTS', keys.progress) == 1
    and redis.call('HMGET', keys.progress, unpack(ids))
  index.preload(ids)
  for position, id in ipairs(ids) do
    local member = record.member(select(2, header.row(page, position)), id)
    if not (progress and progress[position]) and waiting.remove_plain(member) then
      index.add(id, page.number, position)
      taken[#taken + 1], members[#taken + 1] = id, member
    else
      header.mark_gone(page, position)
    end
  end
  return taken, members
end

local function delete_payloads(taken)
  for i = 1, redis.call('EXISTS', keys.bodies) == 1 and #taken or 0 do
    if require('packing/runs').takes_payload(taken[i]) then
      redis.call('HDEL', keys.bodies, taken[i])
    end
  end
end

return transition.run(function()
  local page = header.read({ header = ARGV[4] })
  if (partition.pack_after or 0) == 0 or overlaps_another(page) then
    return
  end
  local totals, pages = require('packing/totals'), require('packing/pages')
  totals.key, page.number = totals.key or ARGV[7], pages.next_number()
  local taken, members = take_unchanged(page)
  if #taken > 0 then
    redis.call('HDEL', keys.records, unpack(taken))
    delete_payloads(taken)
    if expires then
      redis.call('ZREM', keys.expiry, unpack(members))
    end
    pages.add(page, ARGV[5], expires)
    partition.note_deadline(page.first_due - require('packing/unpacking').lead())
  end
end)
