-- What a partition's pages add up to.
local totals = {}

---@class CurrentTotals: PageTotals
---@field has_changed? boolean

---@class Transaction
---@field page_totals? CurrentTotals

-- Its key is '' while nothing is packed.
---@param tx Transaction
---@return CurrentTotals
function totals.get(tx)
  if not tx.page_totals then
    local stored = PageTotals.try_decode(redis.call('HGET', tx.keys.page_index, PageIndexField.TOTALS))
    tx.page_totals = stored --[[@as CurrentTotals?]]
      or { key = '', buckets = 1, messages = 0, page_bytes = 0, positions = 0, record_bytes = 0 }
  end
  return tx.page_totals
end

---@param tx Transaction
---@param name 'buckets'|'messages'|'page_bytes'|'positions'|'record_bytes'
---@param amount number
function totals.add(tx, name, amount)
  local all = totals.get(tx)
  all[name], all.has_changed = math.max(0, all[name] + amount), true
end

---@param tx Transaction
function totals.flush(tx)
  local keys, all = tx.keys, totals.get(tx)
  if not all.has_changed then
    return
  end
  local is_empty = redis.call('EXISTS', keys.page_order) == 0
    and (all.messages == 0 or redis.call('EXISTS', keys.damaged_pages) == 0)
  if is_empty then
    redis.call('UNLINK', keys.pages, keys.page_index, keys.page_deadlines, keys.damaged_pages, keys.stale_pages)
  elseif all.key ~= '' then
    redis.call('HSET', keys.page_index, PageIndexField.TOTALS, PageTotals.encode(all))
  end
end

return totals
