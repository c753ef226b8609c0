-- Shortens the errors that subscribers report, and tells which of them are the same error.
local error_text = {}

local MAX_BYTES = 200
-- A short number after one of these is a status, and not an id.
local BEFORE_STATUS = 'http status code answered returned responded replied error smtp errno signal exit got with 码'

-- Cuts a text between two characters. The text may itself have been cut within one.
---@param text string
---@return string
local function cut(text)
  text = string.sub(text, 1, MAX_BYTES)
  local at = string.find(text, '[\192-\255][\128-\191]*$')
  local first = at and string.byte(text, at)
  local is_partial = at and #text - at < (first >= 240 and 3 or first >= 224 and 2 or 1)
  return is_partial and string.sub(text, 1, at - 1) or text
end

-- Returns the line that says what went wrong. It is the first, except in Python's tracebacks.
---@param text string
---@return string
local function main_line(text)
  local line = ''
  for one in string.gmatch(text, '%S[^\n]*') do
    line = one
    if string.sub(text, 1, 11) ~= 'Traceback (' then
      break
    end
  end
  return (string.gsub(string.gsub(string.sub(line, 1, 2 * MAX_BYTES), '[%s%c]+', ' '), ' $', ''))
end

---@param text string
---@return string
function error_text.headline(text)
  return cut(main_line(text))
end

---@param line string
---@param at number Where the number starts.
---@param number string
---@return boolean
local function is_status(line, at, number)
  local before = string.lower(string.sub(line, math.max(1, at - 16), at - 1))
  local label = string.gsub(before, '[ :="(]+$', '')
  for word in string.gmatch(BEFORE_STATUS, '%S+') do
    if string.sub(label, -#word) == word then
      return true
    end
  end
  local starts_phrase = at == 1 or string.find(before, '[^"]: $') and string.sub(label, -2) ~= 'id'
  return string.find(number, '^[45]%d%d$') ~= nil
    and (starts_phrase or string.find(line, '^ %u', at + #number) ~= nil)
end

-- Returns the headline with a star in place of each email address, and of each word that has a digit. A status,
-- as in `HTTP 503` or `550 no such user`, stays.
---@param text string
---@return string
function error_text.pattern(text)
  local line = main_line(text)
  if string.find(line, '@', 1, true) then
    line = string.gsub(line, '%f[%w._+-][%w._+-]+@[%w.-]*%w', '*')
  end
  return cut((string.gsub(line, '()(%w[%w_-]*)', function(at, word)
    local is_id = string.find(word, '%d') and not (string.find(word, '^%d%d?%d?$') and is_status(line, at, word))
    return is_id and '*' or word
  end)))
end

return error_text
