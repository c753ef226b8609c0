-- Turns the options of a run of new messages into what `insert` takes.
local record = require('core.record')
local group_cache = require('features.groups.cache')
local windows = require('features.windows.definitions')
local timeline = require('features.windows.timeline')
local insert = require('operations.insert')
local schedule_runs = {}

---@param tx Transaction
---@param run Run
---@param new_windows NewWindow[]?
---@return Template
function schedule_runs.template(tx, run, new_windows)
  local requested = math.max(run.due.at or tx.now + run.due.delay, run.least_requested or 0)
  ---@type Template
  local template = {
    sequence = 0, flags = 0, score = '', first = '', rest = '', policy = run.policy, fields = run.fields,
    external = run.digest and true,
    due = math.max(requested, run.due.keeps_past and 0 or tx.now, run.opening or 0) + (run.jitter or 0),
    -- An imported message cannot have been created in the future.
    created = math.min(run.created or tx.now, tx.now),
  }
  if run.expire_after then
    template.expires, template.expire_after = requested + run.expire_after, run.expire_after
  end
  if run.fields then
    Fields.read(template, run.fields)
  end
  if template.window then
    for _, window in ipairs(new_windows or {}) do
      template.new_window = window.id == template.window.id and window or template.new_window
    end
  end
  return insert.prepare(template)
end

-- Returns why this partition cannot take the messages of a run, if it cannot.
---@param tx Transaction
---@param run Run
---@param template Template
---@return Insertion?
function schedule_runs.refusal(tx, run, template)
  if run.on_conflict == Conflict.REFUSE then
    return Insertion.REFUSED
  elseif run.imported and run.imported.state == State.DONE and not tx.settings.keep_done_bodies then
    return Insertion.NOT_KEPT
  elseif (run.is_jittered or template.window) and template.group and tx.settings.ordered then
    return Insertion.BREAKS_ORDER
  elseif tx.settings.groups_only and not (template.group and group_cache.get(tx, template.group).endpoint) then
    return Insertion.NO_ENDPOINT
  elseif template.window and not windows.has_room_for(tx, template.window.id) then
    return Insertion.TOO_MANY_WINDOWS
  end
end

-- Applies `max_delay`: the first message under an id fixes a deadline, which its replacements keep. Returns
-- the template for one message. `old` is the message that it replaces, if any.
--
-- A claim clears the deadline without writing anything. The field counts only while the message is
-- scheduled and has no progress, which every message that has been delivered gets on its return.
---@param tx Transaction
---@param shared Template
---@param max_delay number
---@param old Message?
---@return Template
function schedule_runs.debounced(tx, shared, max_delay, old)
  local inherited = old and old.state == State.SCHEDULED and not old.progress and old.deadline
  local template = { sequence = 0, due = 0, created = 0 }
  for name, value in pairs(shared) do
    template[name] = value
  end
  ---@cast template Template
  template.deadline = inherited or math.min(tx.now + max_delay, Limit.NEVER)
  record.update_fields(template)
  -- A window outranks the deadline. Beyond the timeline, it is left to the claim to wait for the opening.
  local from = math.max(template.deadline, tx.now)
  local opening = template.new_window and timeline.first_open(template.new_window.timeline, from) or from
  template.due = math.min(template.due, opening > from and opening or template.deadline)
  template.expires = template.expires and math.min(template.expires, from + template.expire_after)
  return insert.prepare(template)
end

return schedule_runs
