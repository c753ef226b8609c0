-- The part of a page that scripts can read. `schema/stored/page.rs` writes it. Positions count from 1.
local header = {}
local STATUSES_AT, NOT_GONE = PageHead.BYTES + 1, '[^' .. PageStatus.GONE .. ']'

---@class Page
---@field number number
---@field header string
---@field head PageHead
---@field count number It is 0 if the header cannot be trusted.
---@field live number How many of its messages are not gone.
---@field statuses string
---@field row_format string
---@field row_bytes number

---@param statuses string
---@return number
local function count_live(statuses)
  return (select(2, string.gsub(statuses, NOT_GONE, '')))
end

-- If the header cannot be read, the page has no positions.
---@param number number
---@param bytes string
---@return Page
function header.read(number, bytes)
  local head = PageHead.try_decode(bytes) or PageHead.decode(string.rep('\0', PageHead.BYTES))
  local a, b, c = head.due_width, head.sequence_width, head.age_width
  local is_whole = math.min(a, b, c) >= 1 and math.max(a, b, c) <= 7
    and #bytes == PageHead.BYTES + head.count * (1 + a + b + c)
  local statuses = is_whole and string.sub(bytes, STATUSES_AT, STATUSES_AT + head.count - 1) or ''
  local live = count_live(statuses)
  return {
    number = number, header = bytes, head = head, count = live > 0 and head.count or 0, live = live,
    statuses = statuses, row_format = string.format('>I%dI%dI%d', a, b, c), row_bytes = a + b + c,
  }
end

-- Leaves a page as `read` does if it cannot read the header.
---@param page Page
function header.distrust(page)
  page.statuses, page.live, page.count = '', 0, 0
end

-- Treats every position as if its message were still there, and needed its record.
---@param page Page
function header.forget_statuses(page)
  page.statuses, page.live = string.rep(PageStatus.NEEDS_RECORD, page.count), page.count
end

-- Returns the header with the page's current statuses.
---@param page Page
---@return string
function header.write(page)
  return string.sub(page.header, 1, STATUSES_AT - 1) .. page.statuses
    .. string.sub(page.header, STATUSES_AT + page.count)
end

---@param page Page
---@param position number
---@return PageStatus
function header.status(page, position)
  return position <= #page.statuses and string.sub(page.statuses, position, position) or PageStatus.GONE
end

---@param page Page
---@param position number
function header.mark_gone(page, position)
  page.statuses = string.sub(page.statuses, 1, position - 1) .. PageStatus.GONE
    .. string.sub(page.statuses, position + 1)
  page.live = page.live - 1
end

-- Returns a message's due time, sequence number and creation time. This runs several times for each message
-- of a page, so it makes no table.
---@param page Page
---@param position number
---@return number due
---@return number sequence
---@return number created
function header.row(page, position)
  local at = STATUSES_AT + page.count + (position - 1) * page.row_bytes
  local due, sequence, age = struct.unpack(page.row_format, page.header, at)
  sequence = page.head.lowest_sequence + sequence
  return page.head.first_due + due, sequence, sequence - age
end

---@param page Page
---@param position number
---@return number
function header.sequence(page, position)
  local _, sequence = header.row(page, position)
  return sequence
end

---@param page Page
---@param position number
---@return string
function header.sort_key(page, position)
  local due, sequence = header.row(page, position)
  return SortKey.encode({ due = due, sequence = sequence })
end

-- Returns the first position after `position` whose message is not gone, or nil.
---@param page Page
---@param position number
---@return number?
function header.next_live(page, position)
  return (string.find(page.statuses, NOT_GONE, position + 1))
end

---@param page Page
---@return number[]
function header.live_positions(page)
  local positions = {}
  for position in header.next_live, page, 0 do
    positions[#positions + 1] = position
  end
  return positions
end

-- Counts the messages that are due before `time`, and are not gone.
---@param page Page
---@param time number
---@return number
function header.count_before(page, time)
  local low, high = 0, page.count
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if header.row(page, middle) < time then
      low = middle
    else
      high = middle - 1
    end
  end
  return count_live(string.sub(page.statuses, 1, low))
end

return header
