-- A group as PutGroup and ListGroups show it.
local endpoint_health = require('features.endpoint_health')
local failures = require('features.groups.failures')
local limits = require('features.groups.limits')
local endpoints = require('features.push.endpoints')
local rate_limit = require('features.rate_limit')
local windows = require('features.windows.definitions')
local timeline = require('features.windows.timeline')
local group_view = {}

---@class Transaction
---@field queue_wait? QueueWait|false

-- Returns the setting of the queue that keeps every group waiting, if one does.
---@param tx Transaction
---@return QueueWait?
local function queue_wait(tx)
  if tx.queue_wait == nil then
    local settings = tx.settings
    tx.queue_wait = settings.paused and QueueWait.PAUSED
      or settings.has_window and (timeline.opening(tx, windows.QUEUE) or 0) > tx.now and QueueWait.WINDOW_CLOSED
      or settings.interval and rate_limit.is_reached(tx) and QueueWait.RATE_LIMIT or false
  end
  return tx.queue_wait or nil
end

-- Returns when an endpoint gets its next request, if it is failing or has asked for a pause.
---@param tx Transaction
---@param name string
---@return number?
function group_view.next_probe(tx, name)
  local endpoint = tx.settings.push_concurrency and endpoints.get(tx, name)
  if endpoint and (endpoint_health.is_failing(endpoint) or endpoint_health.has_asked_for_pause(tx, endpoint)) then
    return endpoint.retry_at
  end
end

-- The stored block of a group leaves out the queue's own endpoint, whose health changes for all groups at once.
---@param tx Transaction
---@param group Group
---@return GroupView
function group_view.of(tx, group)
  local endpoint_name = group.endpoint and group.name or endpoints.QUEUE
  local next_probe = group.waiting > 0 and group_view.next_probe(tx, endpoint_name) or nil
  local first = group.ordered and group.returned ~= '' and GroupPlace.decode(group.returned)
  local failure = failures.get(tx, group.name)
  return {
    name = group.name,
    waiting = group.waiting,
    running = group.running,
    dead = group.dead,
    next_due = limits.next_due(group),
    behind = math.max(0, tx.now - limits.waiting_since(group)),
    queue_wait = queue_wait(tx),
    overrides = group.overrides,
    block = limits.block(tx, group) or next_probe and { reason = BlockReason.ENDPOINT, next_probe = next_probe },
    first_retry = first and { id = Member.id(first.member), due = first.due } or nil,
    failure = failure and GroupFailure.encode(failure),
    endpoint = group.endpoint and endpoints.settings(tx, group.name) or nil,
    endpoint_error = (group.endpoint or next_probe) and endpoints.last_error(tx, endpoint_name) or nil,
    next_probe = next_probe,
  }
end

return group_view
