-- Gives a message that was just stored the state that it was imported with.
local dead_letters = require('core.dead_letters')
local endings = require('core.endings')
local messages = require('core.messages')
local waiting = require('core.waiting')
local holds = require('features.holds')
local countdown = require('operations.countdown')
local imported = {}

---@param tx Transaction
---@param id string
---@param origin Imported
function imported.restore(tx, id, origin)
  local message = messages.load(tx, id) --[[@as Message]]
  message.attempts, message.error = origin.attempts, origin.error
  if origin.attempts > 0 or origin.error ~= '' or origin.is_first_in_group then
    messages.save_progress(tx, message)
  elseif origin.seen then
    message.seen = true
    messages.save_record(tx, message)
  end
  if origin.state == State.DEAD then
    waiting.remove(tx, message)
    message.died_elsewhere = true
    dead_letters.add(tx, message, tx.now)
  elseif origin.state == State.DONE then
    message.state = State.SCHEDULED
    endings.finish(tx, { message }, endings.ACKNOWLEDGED)
  elseif origin.state == State.HELD then
    countdown.stop(tx, message)
    holds.add(tx, message, origin.remaining)
  elseif message.group and origin.is_first_in_group then
    waiting.remove(tx, message)
    waiting.add(tx, message, true)
  end
end

return imported
