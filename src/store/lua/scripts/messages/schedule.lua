-- Stores new messages and the items of digests, and applies `on_conflict` where an id is already taken.
--
-- Work: 256 messages, and 1 MiB or one message.
local done = require('core.done')
local endings = require('core.endings')
local memory = require('core.memory')
local messages = require('core.messages')
local partition = require('core.partition')
local open_digests = require('features.digests.open')
local packed = require('features.packing.lookup')
local passes = require('features.packing.passes')
local add_item = require('operations.add_item')
local imported = require('operations.imported')
local insert = require('operations.insert')
local schedule_runs = require('operations.schedule_runs')
local stored = require('operations.stored')

-- Fan-out copies may take Redis to this share of its cap, since their original can only go once they are stored.
local MAX_SHARE_WITH_COPIES = 1.1
local LACKS_ROOM = {
  [Insertion.QUEUE_FULL] = Insertion.QUEUE_FULL, [Insertion.TOO_MANY_WINDOWS] = Insertion.TOO_MANY_WINDOWS,
}

---@class ScheduleCall
---@field args Schedule
---@field batch Batch
---@field room number How many more messages the capacity allows.
---@field accepted number

---@param outcome Insertion
---@param state? State
---@param due? number
---@param sequence? number
---@return string
local function result(outcome, state, due, sequence)
  return ScheduleResult.encode({
    outcome = outcome, state = state or State.SCHEDULED, due = due or 0, sequence = sequence or 0,
  })
end

-- Returns whether the conflict policy of a new message that is due at `due` keeps the old one.
---@param conflict Conflict
---@param old Message
---@param due number
---@return boolean
local function keeps_old(conflict, old, due)
  if conflict == Conflict.KEEP then
    return old.state ~= State.DEAD
  end
  return conflict == Conflict.FAIL or conflict == Conflict.EARLIEST and old.state == State.SCHEDULED and old.due <= due
end

-- This is the slow path, for a message whose id may be taken or which may exceed a limit. `bytes` is the
-- record that was stored under its id when the script began. Returns its ScheduleResult.
---@param tx Transaction
---@param call ScheduleCall
---@param run Run
---@param template Template
---@param position number
---@param bytes string|false
---@return string
local function store_with_checks(tx, call, run, template, position, bytes)
  local id = call.args.ids[position]
  if call.args.has_repeats then
    insert.flush(tx, call.batch)
    bytes = redis.call('HGET', tx.keys.records, id)
  end
  local was_taken = bytes or tx.uses.packing and packed.find(tx, id)
  local live = was_taken and messages.find(tx, id, bytes) or nil
  if was_taken and not live then
    call.room = call.room + 1
  end
  local old = live or done.find(tx, id)
  template = run.max_delay and schedule_runs.debounced(tx, template, run.max_delay, live) or template
  if template.due > tx.now + Limit.HORIZON then
    return result(Insertion.TOO_FAR_AHEAD)
  elseif live and run.on_conflict == Conflict.REPLACE_ONLY and live.sequence ~= run.replaces then
    return result(Insertion.OCCUPIED, live.state, 0, live.sequence)
  elseif old and keeps_old(run.on_conflict, old, template.due) then
    local outcome = run.on_conflict == Conflict.FAIL and Insertion.EXISTS or Insertion.KEPT
    return result(outcome, old.state, old.due, old.accepted or old.sequence)
  elseif live then
    endings.finish(tx, { live }, endings.REPLACED)
  elseif call.room <= 0 then
    return result(Insertion.QUEUE_FULL)
  elseif old then
    done.forget(tx, { id })
  end
  insert.add(tx, call.batch, template, id, call.args.payloads[position], live)
  if run.imported then
    insert.flush(tx, call.batch)
    imported.restore(tx, id, run.imported)
  end
  call.room, call.accepted = call.room - (live and 0 or 1), call.accepted + 1
  return result(live and Insertion.REPLACED or Insertion.CREATED, run.imported and run.imported.state, template.due)
end

---@param tx Transaction
---@param args Schedule
---@return ScheduleReply?
return function(tx, args)
  local ids = args.ids
  if args.is_past_cap and (memory.share_used() or math.huge) > MAX_SHARE_WITH_COPIES then
    return { results = '', first_sequence = 0 }
  end
  local is_packed = not tx.uses.packing and {} or packed.prepare(tx, ids)
  if not is_packed then
    return nil
  end
  -- Purge and CancelByTag count on every message having been accepted with a number that is already given out.
  if args.latest_imported and args.latest_imported > tx.sequence then
    partition.set_sequence(tx, args.latest_imported)
  end
  if args.digest_keys[1] then
    open_digests.preload(tx, args.digest_keys)
  end
  local records = redis.call('HMGET', tx.keys.records, unpack(ids))
  local ended = done.is_in_use(tx) and redis.call('HMGET', tx.keys.done, unpack(ids))
  ---@type ScheduleCall
  local call = { args = args, batch = insert.begin(#ids), room = stored.room(tx), accepted = 0 }
  local results, last, stop = {}, 0, nil
  for _, run in ipairs(args.runs) do
    local template, first = schedule_runs.template(tx, run, args.windows), last + 1
    local refusal = stop or schedule_runs.refusal(tx, run, template)
    local created = result(Insertion.CREATED, nil, template.due)
    local is_simple = not (args.has_repeats or run.imported or refusal or run.max_delay or run.digest)
      and template.due <= tx.now + Limit.HORIZON
    last = last + run.count
    if is_simple and not (run.fields or ended) and call.room >= run.count and not next(is_packed) then
      local added = insert.add_plain(tx, call.batch, template, args, first, last, records) - first
      results[#results + 1], first = string.rep(created, added), first + added
      call.room, call.accepted = call.room - added, call.accepted + added
    end
    for i = first, last do
      if is_simple and call.room > 0 and not records[i] and not (ended and ended[i]) and not is_packed[i] then
        insert.add(tx, call.batch, template, ids[i], args.payloads[i])
        results[#results + 1], call.room, call.accepted = created, call.room - 1, call.accepted + 1
      else
        results[#results + 1] = refusal and result(refusal)
          or run.digest and result(add_item.one(tx, call, run, template, i))
          or store_with_checks(tx, call, run, template, i, records[i])
        stop = args.stops_when_full and LACKS_ROOM[ScheduleResult.outcome(results[#results])] or nil
        refusal, is_simple = stop or refusal, is_simple and not stop
      end
    end
  end
  insert.flush(tx, call.batch)
  partition.count(tx, Total.SCHEDULED, call.accepted)
  return {
    results = table.concat(results),
    first_sequence = tx.sequence - call.accepted + 1,
    is_packing_behind = tx.packing_pass and passes.is_behind(tx),
  }
end
