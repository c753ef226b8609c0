-- Remembers which rows of an outbox table have been carried out, in the same script that carries them out.
--
-- A request first stores its fencing token and reads those rows, with `begin_outbox`. It leaves them out of its
-- scripts, which run only while its token is the latest. So no row is carried out twice.
local partition = require('core.partition')
local outbox = {}

---@class Transaction
---@field outbox? { call: OutboxCall, state: OutboxState }

---@param tx Transaction
---@param id string
---@return OutboxState?
function outbox.read(tx, id)
  return (OutboxState.try_decode(redis.call('HGET', tx.keys.meta, Meta.OUTBOX .. id)))
end

---@param tx Transaction
---@return boolean
function outbox.is_latest(tx)
  local call = OutboxCall.decode(tx.call.outbox)
  local state = outbox.read(tx, call.outbox_id)
  if state and state.epoch == call.epoch and state.call_number == call.call_number then
    tx.outbox = { call = call, state = state }
  end
  return tx.outbox ~= nil
end

-- Returns whether the row at `index` was refused, or nil if the script has not settled that.
---@param kind RowReply
---@param reply any
---@param index number
---@return boolean?
local function was_refused(kind, reply, index)
  if kind == RowReply.SCHEDULE then
    local outcome = ScheduleResult.outcome(reply.results, (index - 1) * ScheduleResult.BYTES + 1)
    if outcome ~= Insertion.QUEUE_FULL and outcome ~= Insertion.TOO_MANY_WINDOWS and outcome ~= Insertion.REFUSED then
      return outcome ~= Insertion.CREATED and outcome ~= Insertion.REPLACED and outcome ~= Insertion.KEPT
        and outcome ~= Insertion.APPENDED
    end
  elseif kind == RowReply.CANCEL or kind == RowReply.CANCEL_BY_TAG and not reply.mark then
    return false
  elseif kind ~= RowReply.CANCEL_BY_TAG and reply.outcome ~= CountdownOutcome.NEEDS_PLAN then
    local is_excused = kind == RowReply.RESCHEDULE and reply.outcome == CountdownOutcome.MISSING
    return reply.outcome ~= CountdownOutcome.DONE and not is_excused
  end
  return nil
end

-- A refusal is remembered too, since the row might succeed if it were repeated after later ones.
---@param tx Transaction
---@param reply any
function outbox.remember(tx, reply)
  local call, state = tx.outbox.call, tx.outbox.state
  -- Most rows take effect, so their keys are copied in runs.
  local applied, refused, run_start, last = { state.applied }, { state.refused }, 1, nil
  for index = 1, #call.keys / OutboxKey.BYTES do
    local is_refused = was_refused(call.reply, reply, index)
    last = is_refused ~= nil and index or last
    if is_refused ~= false then
      local at = (index - 1) * OutboxKey.BYTES + 1
      applied[#applied + 1], run_start = string.sub(call.keys, run_start, at - 1), at + OutboxKey.BYTES
      refused[#refused + 1] = is_refused and OutboxKey.key(call.keys, at) or nil
    end
  end
  applied[#applied + 1] = string.sub(call.keys, run_start)
  state.applied, state.refused = table.concat(applied), table.concat(refused)
  if last and call.inserts ~= '' then
    LatestInsert.read(state, call.inserts, (last - 1) * LatestInsert.BYTES + 1)
  end
  partition.set(tx, Meta.OUTBOX .. call.outbox_id, OutboxState.encode(state))
end

return outbox
