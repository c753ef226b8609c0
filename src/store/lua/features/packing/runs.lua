-- Chooses the next run of waiting messages to make a page of.
--
-- Pages must not overlap. So messages that fall inside a page are packed by unpacking that page first,
-- and so are a few that lie next to one and would make a small page by themselves.
local record = require('core.record')
local sorted_sets = require('core.sorted_sets')
local pages = require('features.packing.pages')
local passes = require('features.packing.passes')
local unpacked = require('features.packing.unpacked')
local unpacking = require('features.packing.unpacking')
local runs = {}
-- A page has FULL messages, or up to MOST if the rest would be fewer than FEWEST.
local FULL, MOST, FEWEST, MAX_BYTES = 128, 192, 64, 2 ^ 15
-- Unless the partition is quiet, a page is not rewritten for fewer messages than this.
local WORTH_MERGING = 8
-- A larger payload stays in the hash `bodies`.
local MAX_PAYLOAD_BYTES = 2 ^ 14
-- One call looks at about this many messages. Each stretch between two pages counts as STRETCH_COST more.
local BUDGET, STRETCH_COST = 512, 8

---@class PlannedRun: PageRun
---@field ids string[]
---@field examined number
---@field is_full boolean
---@field next_key string The sort key from which the pass goes on.
---@field is_skipped? boolean
---@field merges_with? Page

-- Returns whether a payload that is stored outside its record goes into the page.
---@param tx Transaction
---@param id string
---@return boolean
function runs.takes_payload(tx, id)
  local size = redis.call('HSTRLEN', tx.keys.bodies, id)
  return size > 0 and size <= MAX_PAYLOAD_BYTES
end

-- Returns the record to put in the page, or nil if the message cannot be packed.
---@param tx Transaction
---@param member string
---@param id string
---@param bytes string|false
---@return string?
local function packable(tx, member, id, bytes)
  if not bytes then
    return nil
  elseif record.plain_sequence(bytes) == Member.sequence(member) then
    return bytes
  end
  local message = record.decode(id, bytes)
  local stays = message.is_updated or message.has_items or (message.expires or message.due) < message.due
  if stays or message.member ~= member then
    return nil
  elseif message.external and runs.takes_payload(tx, id) then
    message.external = false
    return record.encode(message, redis.call('HGET', tx.keys.bodies, id))
  end
  return bytes
end

-- Makes a run of the first of `members` that can be packed.
---@param tx Transaction
---@param members string[]
---@return PlannedRun
local function read_run(tx, members)
  local ids = {}
  for i = 1, #members > MOST and FULL or #members do
    ids[i] = Member.id(members[i])
  end
  local stored = redis.call('HMGET', tx.keys.records, unpack(ids))
  local progress = redis.call('EXISTS', tx.keys.progress) == 1 and redis.call('HMGET', tx.keys.progress, unpack(ids))
  local run_ids, records, count, size, examined = {}, {}, 0, 0, 0
  for i = 1, #ids do
    local bytes = not (progress and progress[i]) and packable(tx, members[i], ids[i], stored[i])
    if bytes then
      count, size = count + 1, size + #ids[i] + #bytes
      run_ids[count], records[count] = ids[i], bytes
    end
    examined = i
    if size >= MAX_BYTES then
      break
    end
  end
  return {
    ids = run_ids, records = records, examined = examined, is_full = examined < #members or size >= MAX_BYTES,
    next_key = unpacked.sort_key(tx, members[examined]) .. '\255',
  }
end

-- Reads the run that starts at the sort key `start`, and decides whether to pack, merge or skip it.
---@param tx Transaction
---@param start string
---@param merged_until string
---@return PlannedRun
local function plan(tx, start, merged_until)
  local page = pages.from(tx, start)
  local first_key = page and pages.first_key(page)
  local is_inside = first_key and not sorted_sets.precedes(start, first_key)
  local run = read_run(tx, page and is_inside
    and unpacked.between(tx, start, pages.last_key(page) .. '\255', 2 * WORTH_MERGING)
    or unpacked.between(tx, start, first_key, MOST + 1))
  local count, is_quiet = #run.ids, passes.is_quiet(tx)
  if count > 0 and not is_inside and (run.is_full or count >= ((page or is_quiet) and FEWEST or FULL)) then
    return run
  elseif count == 0 or not (is_quiet or page and count >= WORTH_MERGING) then
    run.is_skipped = true
  elseif is_inside then
    run.merges_with = page
  elseif sorted_sets.precedes(merged_until, start) then
    run.merges_with = pages.before(tx, start) or page
  end
  return run
end

---@param tx Transaction
---@param page Page
---@param start string
---@param next_key string
local function merge(tx, page, start, next_key)
  local count, first_key, last_key = page.live, pages.first_key(page), pages.last_key(page)
  if unpacking.page(tx, page) then
    local from = sorted_sets.precedes(first_key, start) and first_key or start
    passes.rewind(tx, from, sorted_sets.precedes(last_key, next_key) and next_key or last_key, count)
  end
end

-- Takes a pass one step further, and returns a run if it has come to one. The cursor is then already past
-- that, so another server that calls gets the next run.
---@param tx Transaction
---@param pass PackingPass
---@return PageRun?
function runs.next(tx, pass)
  local horizon = Place.encode({ due = tx.now + tx.settings.pack_after + 1, member = '' })
  local budget, cursor = BUDGET, sorted_sets.precedes(pass.cursor, horizon) and horizon or pass.cursor
  while budget > 0 do
    local first = unpacked.between(tx, cursor --[[@as string]], nil, 1)[1]
    if not first then
      return passes.finish(tx)
    end
    local start = unpacked.sort_key(tx, first)
    local run = plan(tx, start, pass.merged_until)
    if run.merges_with then
      return merge(tx, run.merges_with, start, run.next_key)
    end
    passes.advance(tx, run.next_key, run.examined - (run.is_skipped and 0 or #run.ids), #run.ids > 0)
    if not run.is_skipped then
      return run
    end
    cursor, budget = run.next_key, budget - run.examined - STRETCH_COST
  end
end

return runs
