-- Every copy of a dead letter can still be made, and will be.
local messages = require('core.messages')
local dead_copies = require('features.dead_copies')
local message_checks = require('check.messages')
local report = require('check.report')

local copies = {}

---@param tx Transaction
---@param check Check
---@param key string
function copies.waiting(tx, check, key)
  local death = DeathKey.decode(key)
  local message = not report.has_field(tx.keys.dead_copy_bodies, key) and messages.load(tx, death.id)
  local is_dead_letter = message and (message.accepted or message.sequence) == death.accepted
    and message.deaths == death.number and report.score(tx.keys.dead, message.member)
  report.expect(check, message == false or is_dead_letter, death.id, 'has gone before its copy was made')
  report.expect(check, message_checks.is_swept_by(tx, dead_copies.next_time(tx)), death.id, 'would be copied late')
end

---@param tx Transaction
---@param check Check
---@param key string
---@param bytes string
function copies.body(tx, check, key, bytes)
  local id = DeathKey.id(key)
  report.expect(check, report.score(tx.keys.dead_copies, key), id, 'has a copy that would never be made')
  report.expect(check, DeadCopy.try_decode(bytes), id, 'has a copy that cannot be read')
end

return copies
