-- Runs a script between the steps that all scripts of its kind need. Each function here is a `Runner` of
-- the schema, and returns a CallResult.
local transaction = require('core.transaction')
local partition = require('core.partition')
local lapsed_leases = require('core.lapsed_leases')
local hooks = require('features.hooks')
local outbox = require('features.outbox')
local supplied = require('features.packing.supplied')
local runner = {}

-- What the bundle knows about the script that was called.
---@class Call
---@field script function
---@field args table
---@field encode fun(reply: any): any Turns the script's reply into what Redis sends.
---@field header string

---@param call Call
---@return CallResult
function runner.node(call)
  return { status = Status.OK, reply = call.encode(call.script(call.args)), now = transaction.read_clock() }
end

---@class Registry
---@field keys RegistryKeys
---@field now number

---@param call Call
---@return CallResult
function runner.registry(call)
  local registry = { keys = Keys.of_registry(), now = transaction.read_clock() }
  local header = RegistryHeader.decode(call.header)
  local format, transfer = unpack(redis.call('HMGET', registry.keys.meta, Meta.FORMAT, Meta.TRANSFER))
  if format and tonumber(format) ~= Store.FORMAT then
    return { status = Status.OTHER_FORMAT, now = registry.now, format = format }
  end
  local state = transfer and not header.is_direct and TransferState.decode(transfer)
  if state and state.phase == TransferPhase.ARRIVED then
    state.phase = TransferPhase.SERVED
    redis.call('HSET', registry.keys.meta, Meta.TRANSFER, TransferState.encode(state))
  elseif state and state.phase ~= TransferPhase.SERVED and state.phase ~= TransferPhase.DRAINING then
    return { status = Status.CLOSED, now = registry.now, phase = state.phase }
  end
  local reply = call.encode(call.script(registry, call.args))
  -- `partition.flush` says why.
  if header.confirm then
    redis.call('HSET', registry.keys.meta, Meta.CONFIRMED_AT, int(registry.now))
  end
  return { status = Status.OK, now = registry.now, reply = reply }
end

---@param call Call
---@param adds_messages? boolean
---@return CallResult
function runner.transaction(call, adds_messages)
  local tx = transaction.begin(call.header, hooks)
  local refusal = partition.open(tx) or adds_messages and tx.is_sealed and Status.SEALED
    or tx.call.outbox ~= '' and not outbox.is_latest(tx) and Status.LATE
  if refusal then
    return { status = refusal, now = tx.now, format = tx.format, features = tx.features }
  end
  ---@type CallResult
  local result = { status = Status.AGAIN, now = tx.now }
  -- Lapsed leases are taken back first, so no script ever sees a lease that is past its end.
  if tx.next_deadline > tx.now or lapsed_leases.reclaim(tx) then
    local reply = call.script(tx, call.args)
    if tx.supplied and supplied.are_missing(tx) then
      result.status, result.wanted = supplied.request(tx)
    else
      result.status, result.reply = Status.OK, call.encode(reply)
      if tx.outbox then
        outbox.remember(tx, reply)
      end
    end
  end
  result.lease_updates = transaction.commit(tx)
  result.has_forgotten = tx.has_forgotten
  return result
end

---@param call Call
---@return CallResult
function runner.adding(call)
  return runner.transaction(call, true)
end

---@param call Call
---@return CallResult
function runner.setup(call)
  local tx = transaction.begin(call.header, hooks)
  local refusal = partition.open(tx)
  if refusal == Status.OTHER_FORMAT or refusal == Status.CLOSED then
    return { status = refusal, now = tx.now, format = tx.format }
  end
  local reply = call.script(tx, call.args)
  transaction.commit(tx)
  return { status = Status.OK, now = tx.now, reply = call.encode(reply) }
end

---@param call Call
---@return CallResult
function runner.inspection(call)
  local tx = transaction.begin(call.header, hooks)
  local refusal = partition.open(tx)
  if refusal and not (refusal == Status.ABSENT and partition.has_data()) then
    return { status = refusal, now = tx.now, format = tx.format }
  end
  return { status = Status.OK, now = tx.now, reply = call.encode(call.script(tx, call.args)) }
end

return runner
