-- Starts a bundle. `store/bundle.rs` follows it with `run_module`, which has the sources from lib/, and with
-- the scripts.
--
-- Redis keeps no Lua state between calls, so each call runs its modules again. That is a large part
-- of what a small call costs.
local run_module
local package = { loaded = {} }

local function require(name)
  package.loaded[name] = package.loaded[name] or run_module(name)
  return package.loaded[name]
end

local ON_FIRST_USE = {
  __index = function(proxy, field)
    return setmetatable(proxy, { __index = require(proxy[1]) })[field]
  end,
}

-- Like `require`, but the module runs only when one of its fields is first read. Use this for a
-- module that most calls do not need.
local function lazy_require(name)
  return setmetatable({ name }, ON_FIRST_USE)
end
