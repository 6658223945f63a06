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
} as const;

/** The arguments of one command, well under the 8,000 that `unpack` can give. */
const maxArguments = 2000;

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
 * ARGV: the time after which the call is void, "1" if it frees anything, the ids whose claims it guards on, the
 * program, then the values. The program is a flat list: for each transaction where the next one starts, then its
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

-- A full Redis refuses a script at its first write or not at all, and never refuses a DEL. So a call that frees
-- something is let through, for accepted work to drain, and any other is refused whole.
if ARGV[2] == '1' then call('DEL', KEYS[RECEIPT]) end
${fetchAll}

local claims, guarded = {}, cjson.decode(ARGV[3])
for i, claim in ipairs(fetchAll(guarded, 1, #guarded, 'HMGET', KEYS[CLAIMS])) do
  claims[guarded[i]] = claim and string.match(claim, '%d+')
end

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

local stamp
local function take(queue, wanted, held, holder)
  flush(queue)
  local popped = call('ZPOPMIN', KEYS[queue], wanted)
  if #popped == 0 then return {count(queue), '0'} end
  stamp = stamp or math.max(tonumber(call('GET', KEYS[STAMP]) or 0), micros)
  local first, rest = string.format('%.0f', stamp + 1), string.format(' %.0f ', now) .. holder
  for i = 1, #popped, 2 do
    stamp = stamp + 1
    local id, text = popped[i], string.format('%.0f', stamp)
    claims[id] = text
    defer('HSET', CLAIMS, id, text .. rest)
    add(held, text, id)
  end
  return {count(queue), first, popped}
end

local program, outcomes = cjson.decode(ARGV[4]), {string.format('%.0f', now)}
local start, transaction = 1, 0
while program[start] do
  for at = start + 1, program[start] - 1, 4 do
    local op, key, a, b = program[at], program[at + 1], program[at + 2], program[at + 3]
    local holds = true
    if op == ${opcodes.add} then add(key, a, b)
    elseif op == ${opcodes.put} then
      puts[putsLength + 1], puts[putsLength + 2], unwritten[key] = KEYS[key], ARGV[a], true
      putsLength = putsLength + 2
      if putsLength >= ${maxArguments} then flushPuts() end
    elseif op == ${opcodes.version} then
      -- Only the header is read: a is what it must be, and b is where it ends.
      if unwritten[key] then flushPuts() end
      holds = call('GETRANGE', KEYS[key], '0', b) == a
    elseif op == ${opcodes.size} then holds = (ceilings[key] and ceilings[key] <= a) or count(key) <= a
    elseif op == ${opcodes.remove} then defer('ZREM', key, a)
    elseif op == ${opcodes.claim} then holds = (claims[a] or '0') == b
    elseif op == ${opcodes.unclaim} then
      claims[a] = nil
      defer('HDEL', CLAIMS, a)
      defer('ZREM', key, a)
    elseif op == ${opcodes.putExpiring} then
      if unwritten[key] then flushPuts() end
      call('SET', KEYS[key], ARGV[a], 'PX', b)
    elseif op == ${opcodes.delete} then
      if unwritten[key] then flushPuts() end
      deferred[key], ceilings[key] = nil, nil
      call('UNLINK', KEYS[key])
    elseif op == ${opcodes.unlistIfEmpty} then
      if count(key) == 0 then defer('ZREM', a, b) end
    elseif op == ${opcodes.take} then outcomes[#outcomes + 1] = {transaction, take(key, a, b[1], b[2])}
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
if stamp then call('SET', KEYS[STAMP], string.format('%.0f', stamp)) end
receipt = cjson.encode(outcomes)
call('SET', KEYS[RECEIPT], receipt, 'PX', '60000')
return {now, receipt}
`);

/**
 * KEYS: the claims, the records, the indexes to count, then one index for each range.
 * ARGV: how many records and counts there are, and as JSON the claimed ids and each range's arguments to ZRANGE.
 */
export const readScript = compact(`
${fetchAll}
local lastRecord = 1 + ARGV[1]
local lastSize = lastRecord + ARGV[2]
local ids, sizes, ranges = cjson.decode(ARGV[3]), {}, {}
for key = lastRecord + 1, lastSize do sizes[key - lastRecord] = redis.call('ZCARD', KEYS[key]) end
for i, range in ipairs(cjson.decode(ARGV[4])) do ranges[i] = redis.call('ZRANGE', KEYS[lastSize + i], unpack(range)) end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
return {now, fetchAll(KEYS, 2, lastRecord, 'MGET'), fetchAll(ids, 1, #ids, 'HMGET', KEYS[1]), sizes, ranges}
`);

/** Gives the time. PERSIST changes nothing here, but counts as a write, which finds out a demoted primary. */
export const probeScript = compact(`
redis.call('PERSIST', KEYS[1])
local time = redis.call('TIME')
return {time[1] * 1000 + math.floor(time[2] / 1000)}
`);
