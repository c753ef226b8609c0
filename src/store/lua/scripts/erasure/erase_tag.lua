-- Removes the next of what a partition has about the messages with a tag. It takes the steps in order, and stops
-- at the first that has more to do.
--
-- Work: 64 messages, 64 ended ids, 8 waiting copies, 8 leases, 256 endpoints, 256 failing groups and 64 pages.
local done = require('core.done')
local endings = require('core.endings')
local latest_error = require('core.latest_error')
local messages = require('core.messages')
local partition = require('core.partition')
local write_buffer = require('core.write_buffer')
local digest_items = require('features.digests.items')
local ended_tags = require('features.ended_tags')
local history = require('features.history')
local index = require('features.index')
local header = require('features.packing.header')
local pages = require('features.packing.pages')
local stale = require('features.packing.stale')
local supplied = require('features.packing.supplied')
local ended = require('operations.ended')
local lease_ids = require('operations.lease_ids')
local stored = require('operations.stored')

local BATCH, FEW = 64, 8

-- It returns the position to go on from, or nil if it is finished.
---@alias ErasureWork fun(tx: Transaction, tag: string, position: string, reply: ErasureStep): string?

-- Returns the next fields and values of a hash, and the position after them.
---@param key string
---@param position string
---@param count number
---@return string[]
---@return string?
local function scan(key, position, count)
  local cursor, rows = unpack(redis.call('HSCAN', key, position == '' and '0' or position, 'COUNT', int(count)))
  return rows, cursor ~= '0' and cursor or nil
end

-- What these leave behind is then found with that of the messages which had ended before.
---@type ErasureWork
local function pending_messages(tx, tag, _, reply)
  local entries, ids = index.read(tx, index.tag_prefix(tag), '', Limit.NEVER - 1, BATCH)
  if not stored.prepare(tx, ids) then
    return ''
  end
  for _, entry in ipairs(entries) do
    local message = index.confirm(tx, entry, messages.find(tx, entry.id))
    if message then
      message.tags = message.tags or { tag }
      endings.finish(tx, { message }, endings.ERASED)
      write_buffer.remove(tx, tx.keys.index, entry.member)
      reply.messages = reply.messages + 1
    end
  end
  return #entries > 0 and '' or nil
end

-- A later message under the same id shares the history, and so loses it too. It is otherwise left alone.
---@type ErasureWork
local function ended_messages(tx, tag, _, reply)
  local ids = ended_tags.ids(tx, tag, '', BATCH)
  history.flush(tx)
  for _, id in ipairs(ids) do
    if not digest_items.may_remove_more(tx) then
      break
    end
    local entry, last = ended_tags.read(tx, id), done.find(tx, id)
    local is_kept = last and ended.has_tag(last, tag)
    local is_remembered = last and not last.is_kept and entry and last.created <= entry.ended
    if is_kept or is_remembered then
      done.forget(tx, { id })
    end
    local had_history = tx.uses.history and history.remove(tx, { id }) > 0
    if entry and entry.digest > 0 then
      digest_items.erase(tx, entry.digest)
    end
    ended_tags.remove(tx, id)
    -- A later message that is kept whole must still be found by its own tags.
    if last and last.tags and not is_kept then
      ended_tags.add(tx, last)
    end
    ended_tags.unlist(tx, tag, id)
    reply.messages = reply.messages + (is_kept and 1 or 0)
    reply.histories = reply.histories + ((had_history or is_remembered) and 1 or 0)
  end
  return #ids > 0 and '' or nil
end

-- The dead letters have gone, so each copy that waits is in the hash.
---@type ErasureWork
local function waiting_copies(tx, tag, position, reply)
  if not tx.uses.dead_copies then
    return nil
  end
  local rows, next_position = scan(tx.keys.dead_copy_bodies, position, FEW)
  for i = 1, #rows, 2 do
    local copy, fields = DeadCopy.try_decode(rows[i + 1]), {}
    if copy and pcall(Fields.read, fields, copy.fields) and ended.has_tag(fields, tag) then
      redis.call('HDEL', tx.keys.dead_copy_bodies, rows[i])
      redis.call('ZREM', tx.keys.dead_copies, rows[i])
      -- It may name a copy.
      redis.call('HDEL', tx.keys.meta, Meta.DEAD_COPY_ERROR)
      reply.messages = reply.messages + 1
    end
  end
  return next_position
end

---@type ErasureWork
local function ids_in_leases(tx, _, position)
  local rows, next_position = scan(tx.keys.leases, position, 2 * FEW)
  for i = 1, #rows, 2 do
    if #rows[i] == LeaseIdParts.BYTES then
      lease_ids.remove_ended(tx, rows[i])
    end
  end
  return next_position
end

-- An endpoint's last error quotes its reply, and nothing says which message that was about.
---@type ErasureWork
local function errors_of_endpoints(tx, _, position)
  if not tx.uses.push then
    return nil
  end
  local rows, next_position = scan(tx.keys.endpoints, position, 4 * BATCH)
  for i = 1, #rows, 2 do
    if string.sub(rows[i], -#EndpointPart.ERROR) == EndpointPart.ERROR then
      redis.call('HDEL', tx.keys.endpoints, rows[i])
    end
  end
  return next_position
end

---@type ErasureWork
local function latest_errors(tx, tag, position)
  local run = FailureRun.try_decode(redis.call('HGET', tx.keys.meta, Meta.FAILURE_RUN))
  if run and latest_error.erase(run, tag) then
    partition.set(tx, Meta.FAILURE_RUN, FailureRun.encode(run))
  end
  if not tx.uses.groups then
    return nil
  end
  local rows, next_position = scan(tx.keys.group_failures, position, 4 * BATCH)
  for i = 1, #rows, 2 do
    local failure = GroupFailure.try_decode(rows[i + 1])
    if failure and latest_error.erase(failure, tag) then
      redis.call('HSET', tx.keys.group_failures, rows[i], GroupFailure.encode(failure))
    end
  end
  return next_position
end

-- The first erasure after a migration lists every older page that has a message which is gone.
---@type ErasureWork
local function older_pages(tx)
  local after = tx.uses.packing and redis.call('HGET', tx.keys.meta, Meta.UNLISTED_PAGES_AFTER)
  if not after then
    return nil
  end
  local listings = redis.call('ZRANGE', tx.keys.page_order, '(' .. after, '+', 'BYLEX', 'LIMIT', '0', int(BATCH))
  for _, listing in ipairs(listings) do
    local page = pages.read(tx, PageListing.number(listing), listing)
    if page.live < page.count then
      stale.add(tx, page.number, stale.UNKNOWN_TAGS)
    end
    redis.call('HSET', tx.keys.meta, Meta.UNLISTED_PAGES_AFTER, pages.after_listing(listing))
  end
  if #listings == BATCH then
    return ''
  end
  redis.call('HDEL', tx.keys.meta, Meta.UNLISTED_PAGES_AFTER)
end

---@type ErasureWork
local function stale_pages(tx, tag, _, reply)
  local number = tx.uses.packing and stale.find(tx, tag)
  if not number then
    return nil
  end
  local page = pages.read(tx, number)
  -- The header of a page that has been set aside may be wrong about what is gone.
  reply.stale_page = supplied.describe(tx, page, page.is_set_aside and {} or header.live_positions(page))
  return ''
end

local STEPS = {
  pending_messages, ended_messages, waiting_copies, ids_in_leases, errors_of_endpoints, latest_errors, older_pages,
  stale_pages,
}

---@param tx Transaction
---@param args EraseTag
---@return ErasureStep
return function(tx, args)
  local cursor, reply = ErasureCursor.decode(args.cursor), { messages = 0, histories = 0 }
  local keep = math.max(tx.settings.keep_history or 0, tx.settings.keep_done or 0)
  local untagged_until = partition.read_number(tx, Meta.UNTAGGED_BEFORE) + keep
  reply.untagged_until = keep > 0 and untagged_until > tx.now and untagged_until or nil
  for step = cursor.step, tx.uses.index and #STEPS or 0 do
    local position = STEPS[step](tx, args.tag, step == cursor.step and cursor.position or '', reply)
    if position then
      reply.cursor = ErasureCursor.encode({ step = step, position = position })
      break
    end
  end
  return reply
end
