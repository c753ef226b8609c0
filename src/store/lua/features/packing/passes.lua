-- Decides when to go through a partition's far-off messages to pack them, which is called a pass.
--
-- A pass starts when enough messages have been added to pay for it, and leaves those that would make a
-- small page or cost a rewrite for little. Once nothing has been added for a second, the partition is
-- quiet, and a pass packs those too. The servers share the work through a cursor.
local partition = require('core.partition')
local passes = {}
local MIN_ADDED, QUIET_TIME = 256, 1e6
-- With this many added during one pass, the producers are faster than the packing.
local MAX_BEHIND = 2 ^ 15
-- A pass that began quiet is followed by this much pause for each message that it rewrote or skipped.
-- That keeps a trickle of messages from having pages rewritten all the time.
local REWRITE_COST, SKIP_COST, MAX_PAUSE = 20e3, 1e3, 120e6
-- A backup renews its pause long before this, so packing goes on soon after one has been killed.
local BACKUP_PAUSE = 60e6

---@class Transaction
---@field packing_pass? { pass: PackingPass, has_changed?: boolean }

---@param tx Transaction
---@return PackingPass
local function get(tx)
  if not tx.packing_pass then
    local ok, pass = pcall(cmsgpack.unpack, redis.call('HGET', tx.keys.meta, Meta.PACKING_PASS))
    if not (ok and type(pass) == 'table' and pass.added) then
      -- Packing has just been turned on, or its setting has changed.
      pass = { added = MIN_ADDED, added_at = 0, skipped = 0, cost = 0, resumes_at = 0 }
    end
    tx.packing_pass = { pass = pass }
  end
  return tx.packing_pass.pass
end

---@param tx Transaction
---@return PackingPass
local function edit(tx)
  local pass = get(tx)
  tx.packing_pass.has_changed = true
  return pass
end

---@param pass PackingPass
---@return boolean
local function has_enough_added(pass)
  return pass.added >= math.max(MIN_ADDED, pass.skipped / 2)
end

-- Ignores a time that lies further ahead than it can, because the clock has gone back.
---@param tx Transaction
---@param time number
---@param limit number
---@return number
local function at_most_ahead(tx, time, limit)
  return time <= tx.now + limit and time or 0
end

---@param tx Transaction
---@return boolean
function passes.is_quiet(tx)
  return at_most_ahead(tx, get(tx).added_at, 0) + QUIET_TIME <= tx.now
end

---@param tx Transaction
---@return boolean
function passes.is_behind(tx)
  return get(tx).cursor ~= nil and get(tx).added >= MAX_BEHIND
end

-- Keeps pages from being made for a while, or ends that.
---@param tx Transaction
---@param is_paused boolean?
function passes.pause(tx, is_paused)
  partition.set(tx, Meta.PACKING_PAUSED_UNTIL, is_paused and tx.now + BACKUP_PAUSE or 0)
  partition.note_deadline(tx, is_paused and Limit.NEVER or tx.now)
end

---@param tx Transaction
---@return number
function passes.paused_until(tx)
  return at_most_ahead(tx, partition.counter(tx, Meta.PACKING_PAUSED_UNTIL), BACKUP_PAUSE)
end

---@param tx Transaction
---@return number
local function next_pass(tx)
  local pass = get(tx)
  if not tx.settings.pack_after then
    return Limit.NEVER
  elseif pass.cursor or has_enough_added(pass) then
    return tx.now
  elseif pass.added == 0 and not pass.is_unfinished then
    return Limit.NEVER
  end
  return math.max(at_most_ahead(tx, pass.added_at, 0) + QUIET_TIME, at_most_ahead(tx, pass.resumes_at, MAX_PAUSE))
end

-- Returns when there is something to pack, or NEVER.
---@param tx Transaction
---@return number
function passes.next_time(tx)
  return math.max(next_pass(tx), passes.paused_until(tx))
end

---@param tx Transaction
---@param scored string[]
---@param length number
---@return number
local function count_far_off(tx, scored, length)
  local count, horizon, score, is_far = 0, tx.now + tx.settings.pack_after, nil, false
  for i = 1, length, 2 do
    if scored[i] ~= score then
      score, is_far = scored[i], tonumber(scored[i]) > horizon
    end
    count = is_far and count + 1 or count
  end
  return count
end

-- Counts the far-off messages among those that were added to `due`. Those that come out of a page leave the
-- partition quiet.
---@param tx Transaction
---@param scored string[]
---@param length number
---@param were_packed? boolean
function passes.note_added(tx, scored, length, were_packed)
  local count = count_far_off(tx, scored, length)
  if count > 0 then
    local pass = edit(tx)
    local was_due = pass.cursor or has_enough_added(pass)
    pass.added, pass.added_at = pass.added + count, were_packed and pass.added_at or tx.now
    if not was_due then
      partition.note_deadline(tx, passes.next_time(tx))
    end
  end
end

-- Returns the pass that is under way, and starts one if that is due. Returns nil if none is.
---@param tx Transaction
---@return PackingPass?
function passes.current(tx)
  if passes.next_time(tx) > tx.now then
    return nil
  elseif not get(tx).cursor then
    local pass = edit(tx)
    pass.began_quiet, pass.cursor, pass.merged_until = not has_enough_added(pass), '', ''
    pass.added, pass.skipped, pass.cost, pass.is_unfinished = 0, 0, 0, false
  end
  return get(tx)
end

-- Moves the cursor past `skipped` messages that stay as they are, and others that are being packed.
---@param tx Transaction
---@param cursor string
---@param skipped number
---@param found_packable boolean
function passes.advance(tx, cursor, skipped, found_packable)
  local pass = edit(tx)
  pass.cursor, pass.skipped, pass.cost = cursor, pass.skipped + skipped, pass.cost + SKIP_COST * skipped
  pass.is_unfinished = pass.is_unfinished or found_packable
end

-- Takes the cursor back over `count` messages that have been unpacked for a merge.
---@param tx Transaction
---@param cursor string
---@param merged_until string
---@param count number
function passes.rewind(tx, cursor, merged_until, count)
  local pass = edit(tx)
  pass.cursor, pass.merged_until, pass.cost = cursor, merged_until, pass.cost + REWRITE_COST * count
end

---@param tx Transaction
function passes.finish(tx)
  local pass = edit(tx)
  local pause = math.min(QUIET_TIME + (pass.began_quiet and pass.cost or 0), MAX_PAUSE)
  pass.cursor, pass.resumes_at = nil, math.max(at_most_ahead(tx, pass.resumes_at, MAX_PAUSE), tx.now + pause)
end

---@param tx Transaction
function passes.flush(tx)
  if tx.packing_pass.has_changed then
    partition.set(tx, Meta.PACKING_PASS, cmsgpack.pack(tx.packing_pass.pass))
  end
end

return passes
