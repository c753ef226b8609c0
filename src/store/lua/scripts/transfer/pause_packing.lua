-- Keeps pages from being made while a backup reads the messages, or lets packing go on.
local partition = require('core.partition')
local passes = require('features.packing.passes')

---@param tx Transaction
---@param args PausePacking
---@return number
return function(tx, args)
  passes.pause(tx, args.is_paused)
  return partition.read_number(tx, Meta.LAST_PAGE)
end
