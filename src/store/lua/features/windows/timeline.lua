-- Says when a window is open. Lua knows no time zones, so the server works out the coming periods.
--
-- If a claim needs a timeline that is not valid now, it takes nothing of that window, and its reply
-- asks the server for a new one.
local definitions = require('features.windows.definitions')
local timeline = {}
local MAX_STALE = 32

---@class Transaction
---@field openings? table<string, number|false> What `timeline.opening` has returned for each window.
---@field stale_windows? StaleWindow[]

-- Returns the first open instant from `time` on, or nil if the timeline does not cover `time`.
---@param bytes string|false
---@param time number
---@return number?
function timeline.first_open(bytes, time)
  local valid = Period.try_decode(bytes)
  if not (bytes and valid) or time < valid.start or time >= valid.ends then
    return nil
  end
  for at = Period.BYTES + 1, #bytes - Period.BYTES + 1, Period.BYTES do
    if time < Period.ends(bytes, at) then
      return math.max(Period.start(bytes, at), time)
    end
  end
  return valid.ends
end

-- Like `first_open`, for a stored window.
---@param tx Transaction
---@param id string
---@param time number
---@return number?
function timeline.opening_from(tx, id, time)
  return timeline.first_open(redis.call('HGET', tx.keys.windows, WindowPart.TIMELINE .. id), time)
end

-- Returns now if a window is open, or else when it opens. It is false if that is not known.
---@param tx Transaction
---@param id string
---@return number|false
function timeline.opening(tx, id)
  tx.openings, tx.stale_windows = tx.openings or {}, tx.stale_windows or {}
  if tx.openings[id] == nil then
    tx.openings[id] = timeline.opening_from(tx, id, tx.now) or false
    if not tx.openings[id] and #tx.stale_windows < MAX_STALE then
      table.insert(tx.stale_windows, { id = id, definition = definitions.get(tx, id) })
    end
  end
  return tx.openings[id]
end

return timeline
