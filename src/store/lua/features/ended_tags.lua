-- Remembers the tags of a message that has ended, for as long as its history or its id is kept. FindMessages
-- and Erase find it by those. The sorted set `ended-times` says from when each id's time is counted.
local done = require('core.done')
local partition = require('core.partition')
local sorted_sets = require('core.sorted_sets')
local write_buffer = require('core.write_buffer')
local digest_items = require('features.digests.items')
local history = require('features.history')
local ended_tags = {}

---@class Transaction
---@field new_ended_tags? number How many ids this script has added.

-- Returns for how long anything is kept of a message that has ended.
---@param tx Transaction
---@return number
function ended_tags.keep(tx)
  local settings = tx.settings
  return math.max((settings.keep_history or 0) + history.period(tx), settings.keep_done or 0,
    tx.uses.digests and digest_items.KEEP_IDS or 0)
end

---@param tx Transaction
---@param id string
---@return EndedTags?
function ended_tags.read(tx, id)
  return (EndedTags.try_decode(redis.call('HGET', tx.keys.ended_tags, id)))
end

-- Calls `act(tx, key, member)` for each member of `ended-index` that stands for an id.
---@param tx Transaction
---@param act function
---@param id string
---@param tags string As EndedTags has them.
function ended_tags.each_member(tx, act, id, tags)
  for tag in string.gmatch(tags, '[^\255]+\255') do
    act(tx, tx.keys.ended_index, tag .. id)
  end
end

---@param tx Transaction
---@param key string
---@param member string
local function add_member(tx, key, member)
  write_buffer.add(tx, key, '0', member)
end

---@param tx Transaction
---@param id string
---@param entry EndedTags
---@param new_tags? string The only ones that the index may lack.
function ended_tags.put(tx, id, entry, new_tags)
  redis.call('HSET', tx.keys.ended_tags, id, EndedTags.encode(entry))
  write_buffer.add(tx, tx.keys.ended_times, int(entry.ended), id)
  ended_tags.each_member(tx, add_member, id, new_tags or entry.tags)
  partition.note_deadline(tx, entry.ended + ended_tags.keep(tx))
end

-- An id has one history, so it keeps the latest tags of its earlier messages too.
---@param tx Transaction
---@param message Message
function ended_tags.add(tx, message)
  local old, own = ended_tags.read(tx, message.id), table.concat(message.tags, '\255') .. '\255'
  local tags = { own }
  for tag in string.gmatch(old and old.tags or '', '[^\255]+\255') do
    local is_own = string.find('\255' .. own, '\255' .. tag, 1, true)
    if not is_own and #tags < Limit.ENDED_TAGS then
      tags[#tags + 1] = tag
    elseif not is_own then
      write_buffer.remove(tx, tx.keys.ended_index, tag .. message.id)
    end
  end
  local digest = message.has_items and (message.accepted or message.sequence) or 0
  ended_tags.put(tx, message.id, { ended = tx.now, digest = digest, tags = table.concat(tags) }, own)
  tx.new_ended_tags = (tx.new_ended_tags or 0) + 1
end

---@param tx Transaction
---@param id string
function ended_tags.remove(tx, id)
  local entry = ended_tags.read(tx, id)
  if entry then
    ended_tags.each_member(tx, write_buffer.remove, id, entry.tags)
  end
  redis.call('HDEL', tx.keys.ended_tags, id)
  write_buffer.remove(tx, tx.keys.ended_times, id)
end

-- Removes one member of the index, even if the id's entry is missing or does not list the tag.
---@param tx Transaction
---@param tag string
---@param id string
function ended_tags.unlist(tx, tag, id)
  write_buffer.remove(tx, tx.keys.ended_index, tag .. '\255' .. id)
end

-- Returns up to `limit` ids that had a tag, in order, after the id `after`.
---@param tx Transaction
---@param tag string
---@param after string
---@param limit number
---@return string[]
function ended_tags.ids(tx, tag, after, limit)
  local prefix = tag .. '\255'
  local ids = write_buffer.range(tx, tx.keys.ended_index, '(' .. prefix .. after, '(' .. prefix .. '\255', limit)
  for i = 1, #ids do
    ids[i] = string.sub(ids[i], #prefix + 1)
  end
  return ids
end

-- Looks at up to `limit` ids whose time is `time` or before, and forgets those under which nothing has happened
-- since. What is remembered of them goes too, since nothing could erase it afterwards. Returns how many had any.
---@param tx Transaction
---@param time number
---@param limit number
---@return number
function ended_tags.remove_until(tx, time, limit)
  local keys, count = tx.keys, 0
  write_buffer.flush(tx, keys.ended_times)
  for _, id in ipairs(sorted_sets.scored_until(keys.ended_times, time, limit)) do
    local remembered = tonumber(redis.call('ZSCORE', keys.done_times, id))
    local recorded = tx.uses.history and tonumber(redis.call('ZSCORE', keys.history_times, id))
    local latest = math.max(remembered or 0, recorded or 0)
    if latest > time then
      write_buffer.add(tx, keys.ended_times, int(latest), id)
    else
      if remembered then
        done.forget(tx, { id })
      end
      if recorded then
        history.remove(tx, { id })
      end
      ended_tags.remove(tx, id)
      count = count + (latest > 0 and 1 or 0)
    end
  end
  write_buffer.flush(tx, keys.ended_times)
  return count
end

return ended_tags
