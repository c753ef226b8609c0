-- One script's work on one partition.
--
-- No module keeps state of its own. All that a script has read or buffered is in its transaction, which
-- `commit` writes in a fixed order. A module that needs such state adds a field to the class.
local partition = require('core.partition')
local leases = require('core.leases')
local recent_deliveries = require('core.recent_deliveries')
local revocations = require('core.revocations')
local waiting = require('core.waiting')
local write_buffer = require('core.write_buffer')
local transaction = {}

---@class Transaction
---@field now number Redis's time, in microseconds.
---@field call CallHeader
---@field keys PartitionKeys It has those of the features that the caller sent.
---@field hooks Hooks

-- The points at which features attach. `features/hooks.lua` says what happens at each.
---@class Hooks
---@field find_packed fun(tx: Transaction, id: string): Message?
---@field waiting_set fun(message: Message): WaitingSet?
---@field payload_store fun(message: Message): PayloadStore?
---@field on_waiting fun(tx: Transaction, scored: string[], length: number, were_packed?: boolean)
---@field on_event fun(tx: Transaction, kind: EventKind, message: Message, actor?: string)
---@field on_failure fun(tx: Transaction, message: Message)
---@field on_dead fun(tx: Transaction, message: Message, amount: number)
---@field keep_whole fun(tx: Transaction, message: Message, ending: Ending): boolean
---@field read_kept fun(tx: Transaction, id: string, bytes: string): Message?
---@field on_forget fun(tx: Transaction, ids: string[])
---@field on_finish fun(tx: Transaction, message: Message, ending: Ending)
---@field on_delivery_end fun(tx: Transaction, lease: Lease, index: number)
---@field flush fun(tx: Transaction)

---@return number
function transaction.read_clock()
  local clock = redis.call('TIME')
  return clock[1] * 1e6 + clock[2]
end

-- `partition.open` fills in the rest.
---@param header string
---@param hooks Hooks
---@return Transaction
function transaction.begin(header, hooks)
  local call = CallHeader.decode(header)
  return {
    call = call, keys = Keys.of_partition(call.keys), hooks = hooks,
    now = transaction.read_clock() + call.clock_offset,
    settings = { policy = '' }, features = 0, uses = {}, sequence = 0, next_deadline = 0, revoked = 0,
    next_claim_at = 0, waiting_servers = '', active_at = 0, changes = {}, counts = {},
  }
end

-- Writes what has been buffered. Returns the LeaseUpdates for the calling server, if there are any.
---@param tx Transaction
---@return string?
function transaction.commit(tx)
  -- Revocations go first, since a server forgets a lease once it hears that it has ended.
  if tx.revocations then
    revocations.flush(tx)
  end
  local notices = tx.leases and leases.flush(tx)
  if tx.leases or tx.ends_idle_time then
    recent_deliveries.flush(tx)
  end
  -- Features write through the buffer and the meta hash, so those come after them.
  if tx.features ~= 0 or tx.remembered then
    tx.hooks.flush(tx)
  end
  if tx.writes then
    write_buffer.flush_all(tx)
  end
  partition.flush(tx)
  if tx.earliest_added then
    waiting.announce(tx)
  end
  return notices
end

return transaction
