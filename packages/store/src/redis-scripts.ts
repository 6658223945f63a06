/**
 * The store's Lua. Each script is sent whole with EVAL, which costs a few microseconds a call: with EVALSHA, calls
 * that are sent again after a NOSCRIPT would fall behind later ones. Versions, scores and stamps travel as text,
 * since Lua and cjson print only 14 digits of a number.
 */

/** Redis hashes the text on every call, so indents and comments stay here. */
const compact = (lua: string): string => lua.replace(/--.*/g, "").replace(/\s*\n\s*/g, "\n");

export const opcodes = {
  version: 1,
  claim: 2,
  size: 3,
  put: 4,
  putExpiring: 5,
  delete: 6,
  add: 7,
  remove: 8,
  unlistIfEmpty: 9,
  take: 10,
  unclaim: 11,
  member: 12,
  append: 13,
  extend: 14,
  optional: 15,
  raise: 16,
  increment: 17,
  score: 18,
  scoreOfOther: 19,
  absent: 20,
  removeAll: 21,
} as const;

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

/**
 * KEYS: the call's receipt, the claims, the last stamp, then every key that the program names by its position.
 * ARGV: the time after which the call is void, "1" if any transaction is optional, the ids whose claims it guards on, the
 * keys that it expects to be absent, the program, then the values. The program is a flat list: for each transaction where the next one starts, then its
 * guards and writes, each an opcode and three operands. The reply is the time and, unless the call is void, the
 * outcomes of those transactions that were refused or that took.
 */
export const commitScript = compact(`
local call, KEYS, ARGV = redis.call, KEYS, ARGV
local RECEIPT, CLAIMS, STAMP = 1, 2, 3
local time = call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)
local receipt = call('GET', KEYS[RECEIPT])
if receipt then return {now, receipt} end
if now > tonumber(ARGV[1]) then return {now} end

-- A full Redis refuses a script's writes until one has gone through, and never refuses a DEL.
local full = ARGV[2] == '1' and redis.pcall('SET', KEYS[RECEIPT], '').err ~= nil
call('DEL', KEYS[RECEIPT])
${fetchAll}

local claims, guarded = {}, cjson.decode(ARGV[3])
for i, claim in ipairs(fetchAll(guarded, 1, #guarded, 'HMGET', KEYS[CLAIMS])) do
  claims[guarded[i]] = claim and string.match(claim, '%d+')
end

local function onKeys(name, positions)
  for i = 1, #positions do positions[i] = KEYS[positions[i]] end
  return call(name, unpack(positions))
end
local expected = cjson.decode(ARGV[4])
local allAbsent = expected[1] and onKeys('EXISTS', expected) == 0

-- Most of the cost is per command, so like writes to one key gather into one, until the key is next read.
local deferred = {}
local function flush(key)
  local command = deferred[key]
  if command then call(unpack(command)); deferred[key] = nil end
end
local function defer(name, key, first, second)
  local command = deferred[key]
  local length = command and #command
  if command and command[1] == name and length < ${maxArguments} then
    command[length + 1] = first
    command[length + 2] = second
  else
    flush(key)
    deferred[key] = {name, KEYS[key], first, second}
  end
end

-- Records gather likewise, across keys.
local puts, putsLength, unwritten = {}, 0, {}
local function flushPuts()
  if putsLength > 0 then call('MSET', unpack(puts)); puts, putsLength, unwritten = {}, 0, {} end
end

-- No index is larger than its ceiling, so a size guard with room to spare needs no count.
local ceilings = {}
local function count(index)
  flush(index)
  ceilings[index] = call('ZCARD', KEYS[index])
  return ceilings[index]
end
local function add(index, score, member)
  defer('ZADD', index, score, member)
  if ceilings[index] then ceilings[index] = ceilings[index] + 1 end
end

local function scoreOf(index, member)
  flush(index)
  return tonumber(call('ZSCORE', KEYS[index], member))
end
local function text(number) return string.format('%.0f', number) end

local stamp
local function nextStamp()
  stamp = (stamp or math.max(tonumber(call('GET', KEYS[STAMP]) or 0), micros)) + 1
  return text(stamp)
end

local function room(meter)
  local index = meter.index
  if meter.kind == 'bar' then
    local score = scoreOf(index, meter.member)
    if not score then return math.huge end
    if score > (now + meter.slackMs) * 1000 then return 0 end
    return meter.trials and meter.trials.count or math.huge
  end
  if meter.kind == 'window' then
    flush(index)
    call('ZREMRANGEBYSCORE', KEYS[index], '-inf', text((now - meter.windowMs) * 1000))
  end
  return math.max(0, meter.atMost - count(index))
end
local function charge(meter, id, given)
  if meter.kind ~= 'bar' then add(meter.index, given, meter.kind == 'places' and id or given)
  elseif meter.trials and scoreOf(meter.index, meter.member) then
    add(meter.index, text((now + meter.trials.everyMs) * 1000), meter.member)
  end
end
local function opening(meter)
  if meter.kind == 'places' then return 0 end
  if meter.kind == 'bar' then return math.ceil(scoreOf(meter.index, meter.member) / 1000) - meter.slackMs end
  flush(meter.index)
  return math.ceil(call('ZRANGE', KEYS[meter.index], 0, 0, 'WITHSCORES')[2] / 1000) + meter.windowMs
end

local function take(queue, allowed, held, holder, meters)
  local tightest
  for position, meter in ipairs(meters) do
    local free = room(meter)
    if free < allowed then allowed, tightest = free, position end
  end
  flush(queue)
  local popped = call('ZPOPMIN', KEYS[queue], allowed)
  local first, rest = nil, ' ' .. text(now) .. ' ' .. holder
  for i = 1, #popped, 2 do
    local id, given = popped[i], nextStamp()
    first, claims[id] = first or given, given
    defer('HSET', CLAIMS, id, given .. rest)
    add(held, given, id)
    for m = 1, #meters do charge(meters[m], id, given) end
  end
  local left = count(queue)
  local stopped = tightest and left > 0 and {tightest - 1, text(opening(meters[tightest]))}
  return {left, stopped or false, first, first and popped}
end

local program, outcomes = cjson.decode(ARGV[5]), {text(now)}
local start, transaction, member = 1, 0
while program[start] do
  for at = start + 1, program[start] - 1, 4 do
    local op, key, a, b = program[at], program[at + 1], program[at + 2], program[at + 3]
    local holds = true
    if op == ${opcodes.add} then member = b or member; add(key, a, member)
    elseif op == ${opcodes.put} then
      puts[putsLength + 1], puts[putsLength + 2], unwritten[key] = KEYS[key], ARGV[a], true
      putsLength = putsLength + 2
      if putsLength >= ${maxArguments} then flushPuts() end
    elseif op == ${opcodes.absent} then holds = allAbsent or call('EXISTS', KEYS[key]) == 0
    elseif op == ${opcodes.version} then
      -- Only the header is read: a is what it must be, and b is where it ends.
      if unwritten[key] then flushPuts() end
      holds = call('GETRANGE', KEYS[key], '0', b) == a
    elseif op == ${opcodes.size} then holds = ((ceilings[key] and ceilings[key] <= a) or count(key) <= a) == b
    elseif op == ${opcodes.optional} then
      if full then outcomes[#outcomes + 1] = {transaction, -1}; break end
    elseif op == ${opcodes.remove} then member = a or member; defer('ZREM', key, member)
    elseif op == ${opcodes.claim} then member = a or member; holds = (claims[member] or '0') == b
    elseif op == ${opcodes.unclaim} then
      member = a or member
      claims[member] = nil
      defer('HDEL', CLAIMS, member)
      defer('ZREM', key, member)
    elseif op == ${opcodes.putExpiring} then
      if unwritten[key] then flushPuts() end
      call('SET', KEYS[key], ARGV[a], 'PX', b)
    elseif op == ${opcodes.delete} then
      for _, each in ipairs(a) do
        if unwritten[each] then flushPuts() end
        deferred[each], ceilings[each] = nil, nil
      end
      onKeys('UNLINK', a)
    elseif op == ${opcodes.removeAll} then
      flush(key)
      call('ZREM', KEYS[key], unpack(a))
    elseif op == ${opcodes.unlistIfEmpty} then
      if count(key) == 0 then defer('ZREM', a, b) end
    elseif op == ${opcodes.take} then outcomes[#outcomes + 1] = {transaction, take(key, a, b[1], b[2], b[3])}
    elseif op == ${opcodes.member} then holds = (scoreOf(key, a) ~= nil) == b
    elseif op == ${opcodes.append} then add(key, nextStamp(), a)
    elseif op == ${opcodes.raise} then
      if (scoreOf(key, b) or -math.huge) < tonumber(a) then add(key, a, b) end
    elseif op == ${opcodes.increment} then
      add(key, text(math.min(${Number.MAX_SAFE_INTEGER}, (scoreOf(key, a) or 0) + b)), a)
    elseif op == ${opcodes.score} then holds = (scoreOf(key, a) or 0) < tonumber(b)
    elseif op == ${opcodes.scoreOfOther} then
      local bound = scoreOf(key, b)
      holds = not bound or (scoreOf(key, a) or 0) < bound
    elseif op == ${opcodes.extend} then
      add(key, text(math.min(${Number.MAX_SAFE_INTEGER}, math.max(scoreOf(key, a) or 0, now * 1000) + b)), a)
    end
    if not holds then
      outcomes[#outcomes + 1] = {transaction, (at - start - 1) / 4}
      break
    end
  end
  start, transaction = program[start], transaction + 1
end

flushPuts()
for key in pairs(deferred) do flush(key) end
if stamp then call('SET', KEYS[STAMP], text(stamp)) end
receipt = cjson.encode(outcomes)
call('SET', KEYS[RECEIPT], receipt, 'PX', '60000')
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
