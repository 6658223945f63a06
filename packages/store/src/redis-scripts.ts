/**
 * The store's Lua. Each script is sent whole with EVAL, which costs a few microseconds a call: with EVALSHA, calls
 * that are sent again after a NOSCRIPT would fall behind later ones. Versions, scores and stamps travel as text,
 * since Lua and cjson print only 14 digits of a number.
 */
import { maxTransactions } from "./store.ts";

/** Redis hashes the text on every call, so indents and comments stay here. */
const compact = (lua: string): string => lua.replace(/--.*/g, "").replace(/\s*\n\s*/g, "\n");

/** The arguments of one command, well under the 8,000 that `unpack` can give. */
export const maxArguments = 2000;

const fetchAll = `
local function fetchAll(list, first, last, ...)
  local found, count = {}, 0
  for from = first, last, ${maxArguments} do
    local command = {...}
    for i = from, math.min(from + ${maxArguments - 1}, last) do command[#command + 1] = list[i] end
    for _, value in ipairs(redis.call(unpack(command))) do count = count + 1; found[count] = value end
  end
  return found
end`;

/** The checks of guards. Each refuses the rows of its column that do not hold. */
const checks = `
local function refuse(owner)
  local transaction, position = owner % ${maxTransactions}, math.floor(owner / ${maxTransactions})
  refusals[transaction] = math.min(refusals[transaction] or position, position)
  unanimous = false
end
local function refuseRow(column, row) refuse(ownersOf(column)[row]) end
local function refuseAllUnless(holds, column)
  if not holds then for _, owner in ipairs(ownersOf(column)) do refuse(owner) end end
end

-- Nil if the group's own writes, at most 'moves' members in or out, could tip it.
local function sizeHolds(column, moves)
  local size, terms = call('ZCARD', KEYS[column[2]]), column[3]
  if size + moves <= terms[1] then return terms[2] end
  if size - moves > terms[1] then return not terms[2] end
end

local function check(column, doubts)
  local op, key, terms = column[1], column[2], column[3]
  if op == 'absent' then
    for i = 5, #column do column[i] = KEYS[column[i]] end
    if call('EXISTS', unpack(column, 5)) == 0 then return end
    for i = 5, #column do if call('EXISTS', column[i]) == 1 then refuseRow(column, i - 4) end end
  elseif op == 'version' then
    local last = tostring(#terms - 1)
    for i = 5, #column do
      if call('GETRANGE', KEYS[column[i]], '0', last) ~= terms then refuseRow(column, i - 4) end
    end
  elseif op == 'claim' then
    local ids, find = {}, string.find
    for row = 1, (#column - 4) / 2 do ids[row] = column[3 + 2 * row] end
    for row, claim in ipairs(call('HMGET', CLAIMS, unpack(ids))) do
      if find(claim or '0 ', column[4 + 2 * row], 1, true) ~= 1 then refuseRow(column, row) end
    end
  elseif op == 'size' then
    local holds = sizeHolds(column, terms[3])
    if holds == nil then doubts[#doubts + 1] = column else refuseAllUnless(holds, column) end
  elseif op == 'room' then refuseAllUnless(not full, column)
  elseif op == 'member' then refuseAllUnless((scoreOf(key, terms[1]) ~= nil) == terms[2], column)
  elseif op == 'below' then refuseAllUnless((scoreOf(key, terms[1]) or 0) < tonumber(terms[2]), column)
  else refuseAllUnless((scoreOf(key, terms[1]) or 0) < (scoreOf(key, terms[2]) or math.huge), column) end
end`;

const take = `
local function room(meter)
  local index = meter.index
  if meter.kind == 'bar' then
    local score = scoreOf(index, meter.member)
    if not score then return math.huge end
    if score > (now + meter.slackMs) * 1000 then return 0 end
    return meter.trials and meter.trials.count or math.huge
  end
  if meter.kind == 'window' then call('ZREMRANGEBYSCORE', KEYS[index], '-inf', text((now - meter.windowMs) * 1000)) end
  return math.max(0, meter.atMost - call('ZCARD', KEYS[index]))
end
local function opening(meter)
  if meter.kind == 'places' then return 0 end
  if meter.kind == 'bar' then return math.ceil(scoreOf(meter.index, meter.member) / 1000) - meter.slackMs end
  return math.ceil(call('ZRANGE', KEYS[meter.index], 0, 0, 'WITHSCORES')[2] / 1000) + meter.windowMs
end
local function inParts(name, key, list)
  for from = 1, #list, ${maxArguments} do call(name, key, unpack(list, from, math.min(from + ${maxArguments - 1}, #list))) end
end
local function charge(meter, stamped)
  if meter.kind == 'places' then inParts('ZADD', KEYS[meter.index], stamped)
  elseif meter.kind == 'window' then
    local starts = {}
    for i = 1, #stamped, 2 do starts[i], starts[i + 1] = stamped[i], stamped[i] end
    inParts('ZADD', KEYS[meter.index], starts)
  elseif meter.trials and scoreOf(meter.index, meter.member) then
    add(meter.index, text((now + meter.trials.everyMs) * 1000), meter.member)
  end
end

local function take(queue, allowed, held, holder, meters)
  local tightest
  for position, meter in ipairs(meters) do
    local free = room(meter)
    if free < allowed then allowed, tightest = free, position end
  end
  local popped = call('ZPOPMIN', KEYS[queue], allowed)
  local claims, stamped, rest = {}, {}, ' ' .. text(now) .. ' ' .. holder
  for i = 1, #popped, 2 do
    local id, given = popped[i], nextStamp()
    claims[i] = id; claims[i + 1] = given .. rest
    stamped[i] = given; stamped[i + 1] = id
  end
  inParts('HSET', CLAIMS, claims)
  inParts('ZADD', KEYS[held], stamped)
  if popped[1] then for _, meter in ipairs(meters) do charge(meter, stamped) end end
  local left = call('ZCARD', KEYS[queue])
  local stopped = tightest and left > 0 and {tightest - 1, text(opening(meters[tightest]))}
  return {left, stopped or false, stamped[1], popped[1] and popped}
end`;

const write = `
local function write(column)
  local op, key, terms = column[1], column[2], column[3]
  if op == 'ZADD' or op == 'ZREM' or op == 'HDEL' then call(op, KEYS[key], unpack(column, 5))
  elseif op == 'MSET' then
    for i = 5, #column, 2 do column[i], column[i + 1] = KEYS[column[i]], ARGV[column[i + 1]] end
    call(op, unpack(column, 5))
  elseif op == 'SET' then
    for i = 5, #column, 2 do call(op, KEYS[column[i]], ARGV[column[i + 1]], 'PX', terms) end
  elseif op == 'UNLINK' then
    for i = 5, #column do column[i] = KEYS[column[i]] end
    call(op, unpack(column, 5))
  elseif op == 'take' then outcomes[#outcomes + 1] = {terms[1], take(key, unpack(terms, 2))}
  elseif op == 'list' then add(key, '0', terms)
  elseif op == 'unlist' then
    if call('EXISTS', KEYS[key]) == 0 then call('ZREM', KEYS[terms[1]], terms[2]) end
  elseif op == 'append' then add(key, nextStamp(), terms[1])
  elseif op == 'raise' then call('ZADD', KEYS[key], 'GT', terms[2], terms[1])
  else
    local score = scoreOf(key, terms[1]) or 0
    if op == 'extend' then score = math.max(score, now * 1000) end
    add(key, text(math.min(${Number.MAX_SAFE_INTEGER}, score + terms[2])), terms[1])
  end
end`;

/**
 * KEYS: the call's receipt, the claims, the last stamp, then every key that the plan names by its position.
 * ARGV: the time after which the call is void, "1" if any transaction is optional, the plan and its rows' owners as
 * `Plan` writes them, then the values. The reply is the time and, unless the call is void, the outcomes of those
 * transactions that were refused or that took.
 */
export const commitScript = compact(`
local call, KEYS, ARGV = redis.call, KEYS, ARGV
local RECEIPT, CLAIMS, STAMP = KEYS[1], KEYS[2], KEYS[3]
local time = call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)
local receipt = call('GET', RECEIPT)
if receipt then return {now, receipt} end
if now > tonumber(ARGV[1]) then return {now} end

-- A full Redis refuses a script's writes until one has gone through, and never refuses a DEL.
local full = ARGV[2] == '1' and redis.pcall('SET', RECEIPT, '').err ~= nil
call('DEL', RECEIPT)

local function text(number) return string.format('%.0f', number) end
local function scoreOf(index, member) return tonumber(call('ZSCORE', KEYS[index], member)) end
local function add(index, score, member) call('ZADD', KEYS[index], score, member) end
local stamp
local function nextStamp()
  stamp = (stamp or math.max(tonumber(call('GET', STAMP) or 0), micros)) + 1
  -- Whole numbers print far faster, and each half fits in 32 bits.
  local low = stamp % 1e9
  return string.format('%d%09d', (stamp - low) / 1e9, low)
end
local owners
local function ownersOf(column)
  owners = owners or cjson.decode(ARGV[4])
  return owners[column[4]]
end
local outcomes, refusals, unanimous = {text(now)}, {}, true
${checks}
${take}
${write}

local function withRow(part, column, row, rows)
  local width = (#column - 4) / rows
  part = part or {unpack(column, 1, 4)}
  for i = 5 + (row - 1) * width, 4 + row * width do part[#part + 1] = column[i] end
  return part
end
local function writeUnrefused(column)
  local rows, part = ownersOf(column)
  for row, transaction in ipairs(rows) do
    if not refusals[transaction] then part = withRow(part, column, row, #rows) end
  end
  if part then write(part) end
end
local function writeOneByOne(doubts, writes)
  local steps = {}
  for transaction = 0, ${maxTransactions - 1} do steps[transaction] = {} end
  for _, column in ipairs(doubts) do
    for _, owner in ipairs(ownersOf(column)) do table.insert(steps[owner % ${maxTransactions}], {doubt = column, owner = owner}) end
  end
  for _, column in ipairs(writes) do
    local rows = ownersOf(column)
    for row, transaction in ipairs(rows) do table.insert(steps[transaction], withRow(nil, column, row, #rows)) end
  end
  for transaction = 0, #steps do
    for _, step in ipairs(steps[transaction]) do
      if step.doubt then
        if not sizeHolds(step.doubt, 0) then refuse(step.owner) end
      elseif not refusals[transaction] then write(step) end
    end
  end
end

for _, group in ipairs(cjson.decode(ARGV[3])) do
  local doubts = {}
  unanimous = true
  for _, column in ipairs(group[1]) do check(column, doubts) end
  if doubts[1] then writeOneByOne(doubts, group[2])
  else for _, column in ipairs(group[2]) do (unanimous and write or writeUnrefused)(column) end end
end

for transaction, position in pairs(refusals) do outcomes[#outcomes + 1] = {transaction, position} end
if stamp then call('SET', STAMP, text(stamp)) end
receipt = cjson.encode(outcomes)
call('SET', RECEIPT, receipt, 'PX', '60000')
return {now, receipt}
`);

/**
 * KEYS: the claims, the records, the indexes to count, then one index for each command.
 * ARGV: how many records and counts there are, and as JSON the claimed ids and each command, less its key.
 */
export const readScript = compact(`
${fetchAll}
local lastRecord = 1 + ARGV[1]
local lastSize = lastRecord + ARGV[2]
local ids, sizes, replies = cjson.decode(ARGV[3]), {}, {}
for key = lastRecord + 1, lastSize do sizes[key - lastRecord] = redis.call('ZCARD', KEYS[key]) end
for i, command in ipairs(cjson.decode(ARGV[4])) do
  replies[i] = redis.call(command[1], KEYS[lastSize + i], unpack(command, 2))
end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
return {now, fetchAll(KEYS, 2, lastRecord, 'MGET'), fetchAll(ids, 1, #ids, 'HMGET', KEYS[1]), sizes, replies}
`);

/** Gives the time. PERSIST changes nothing here, but counts as a write, which finds out a demoted primary. */
export const probeScript = compact(`
redis.call('PERSIST', KEYS[1])
local time = redis.call('TIME')
return {time[1] * 1000 + math.floor(time[2] / 1000)}
`);
