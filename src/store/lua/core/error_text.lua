-- Shortens the errors that subscribers report, and tells which of them are the same error.
--
-- Where a number could be a code or an id, it counts as a code. An action on one error then covers too few messages
-- rather than too many.
local error_text = {}

local HEADLINE_BYTES, PATTERN_BYTES = 200, 400
-- A number after one of these words is a code, and so is one after a Chinese word that ends as the next does.
local BEFORE_CODE = ' http smtp status statuscode code errcode errorcode errno error sqlstate signal exit '
local CHINESE_CODE = '码'
-- These statuses of HTTP and SMTP are codes anywhere but after the name of a thing that has ids.
local STATUSES = '400 401 402 403 404 405 408 409 410 413 415 421 422 429 450 451 452 '
  .. '500 501 502 503 504 535 550 551 552 553 554'
local BEFORE_ID = ' id order user account customer merchant invoice payment mail message job task item row line '

-- Cuts a text between two characters. The text may itself have been cut within one.
---@param text string
---@param bytes number
---@return string
local function cut(text, bytes)
  local start = string.sub(text, 1, bytes)
  local at = string.find(start, '[\192-\255][\128-\191]*$')
  local first = at and string.byte(start, at)
  local is_partial = at and #start - at < (first >= 240 and 3 or first >= 224 and 2 or 1)
  return (is_partial and string.sub(start, 1, at - 1) or start) .. (#text > bytes and '…' or '')
end

-- Returns what an error says, on one line. That leaves out the frames of a stack trace, and the tags of HTML.
---@param text string
---@return string
local function one_line(text)
  if string.sub(text, 1, 11) == 'Traceback (' then
    text = string.match(text, '.*\n([%a_][%w_.]*:[^\n]*)') or string.match(text, '.*\n(%S[^\n]*)') or text
  elseif string.find(text, '\n', 1, true) then
    text = string.gsub(string.gsub(text, '\n[ \t]+at [^\n]*', ''), '\n[ \t]+%.%.%. %d+ [^\n]*', '')
  end
  if string.find(text, '<[hH][tT][mM][lL]') then
    text = string.gsub(text, '<[^>]*>?', ' ')
  end
  return (string.gsub(string.gsub(string.gsub(text, '[%s%c]+', ' '), '^ ', ''), ' $', ''))
end

---@param text string
---@return string
function error_text.headline(text)
  return cut(one_line(text), HEADLINE_BYTES)
end

---@param before string What comes just before the number.
---@param number string
---@return boolean
local function is_code(before, number)
  local rest = string.gsub(string.gsub(before, '：', ':'), '[ :="\'(%[]+$', '')
  local label = ' ' .. string.lower(string.match(rest, '%a*$')) .. ' '
  if string.find(BEFORE_CODE, label, 1, true) or string.sub(rest, -#CHINESE_CODE) == CHINESE_CODE then
    return #number <= 6
  end
  local is_named = string.find(BEFORE_ID, label, 1, true) or string.find(before, '[#/\128-\255]$')
  return #number == 3 and not is_named and string.find(STATUSES, number, 1, true) ~= nil
end

---@param line string
---@param at number
---@param word string
---@return boolean
local function is_id(line, at, word)
  if string.find(word, '^%d+$') then
    return not is_code(string.sub(line, math.max(1, at - 20), at - 1), word)
  elseif string.find(word, '%d') then
    -- S3 and EC2 are names.
    return not string.find(word, '^%u+%d$')
  end
  -- Such as cus_NffrFeUfNVxHib.
  return #word >= 14 and string.find(word, '^%l+_%a+$') ~= nil and select(2, string.gsub(word, '%u', '')) >= 3
end

-- Returns the error on one line, with a star in place of each id, email address and number that is not a code.
---@param text string
---@return string
function error_text.pattern(text)
  local line = string.sub(one_line(text), 1, 2 * PATTERN_BYTES)
  if string.find(line, '@', 1, true) then
    line = string.gsub(line, '%f[%w._+-][%w._+-]+@[%w.-]*%w', '*')
  end
  return cut(string.gsub(line, '()(%w[%w_-]*)', function(at, word)
    return is_id(line, at, word) and '*'
  end), PATTERN_BYTES)
end

return error_text
