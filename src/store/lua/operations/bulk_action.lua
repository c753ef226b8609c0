-- What Purge and Redrive do to one message.
local dead_letters = require('core.dead_letters')
local done = require('core.done')
local endings = require('core.endings')
local messages = require('core.messages')
local partition = require('core.partition')
local random = require('core.random')
local done_bodies = require('features.done_bodies')
local index = require('features.index')
local countdown = require('operations.countdown')
local stored = require('operations.stored')
local bulk_action = {}

-- Returns where in the spread a message goes, from 0 to 1. An ordered group's messages stay together.
---@param tx Transaction
---@param message Message
---@return number
local function position(tx, message)
  if message.group and tx.settings.ordered then
    return tonumber(string.sub(redis.sha1hex(message.group), 1, 6), 16) / 2 ^ 24
  end
  return random.fraction(tx)
end

---@param tx Transaction
---@param message Message
---@param spread number
local function redrive(tx, message, spread)
  if message.is_kept then
    done_bodies.take_out(tx, message)
    -- The new number puts it behind those that were replayed before it, and makes its old receipts stale.
    countdown.renumber(tx, message)
    index.add(tx, message, message.member)
  else
    dead_letters.remove(tx, message)
  end
  message.attempts = 0
  messages.restart(tx, message, tx.now + math.floor(spread * position(tx, message)))
  tx.hooks.on_event(tx, EventKind.REDRIVEN, message)
  partition.count(tx, Total.REDRIVEN, 1)
end

-- Returns whether the action would add a message for which the partition has no room.
---@param tx Transaction
---@param options BulkOptions
---@param message Message
---@return boolean
function bulk_action.lacks_room(tx, options, message)
  local adds = options.redrive_over and message.is_kept and not options.dry_run
  return adds and (tx.is_sealed or stored.room(tx) <= 0) and true or false
end

-- Returns whether the action applies to the message.
---@param tx Transaction
---@param options BulkOptions
---@param message Message
---@return boolean
function bulk_action.apply(tx, options, message)
  local is_whole_dead_letter = message.state == State.DEAD and not (message.damaged or message.in_damaged_page)
  if options.redrive_over and not (is_whole_dead_letter or message.is_kept) then
    return false
  elseif options.dry_run then
    return true
  elseif options.redrive_over then
    redrive(tx, message, options.redrive_over)
  elseif message.outcome then
    done.forget(tx, { message.id })
  else
    endings.finish(tx, { message }, endings.PURGED)
  end
  return true
end

return bulk_action
