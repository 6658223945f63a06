// Bounds the work of checking a value against a schema. Both are users', and the check holds up a whole router.
import { createContext, Script } from "node:vm";
import type { Ajv, CodeKeywordDefinition, _ as codeTag } from "ajv";

/** A few definitions that each name the next twice stand for billions. A large value may rightly need more. */
const freeReferences = 100_000;
const referencesPerValue = 100;
const freeMs = 1_000;
const valuesPerMs = 100;
/** Up to this length, comparing each item with every other, or matching a format, is quick whatever the value. */
const shortLength = 256;

/** No `Error`, so that throwing it costs no stack trace. */
const needsTimer = Symbol("needs a timer");

/** Checks never overlap, since they never wait. */
let current: { value: unknown; references: number; allowed: number | undefined; timed: boolean } | undefined;

/** To be called before work that cannot be counted, such as a match that may backtrack. */
export function mayTakeLong(): void {
  if (current && !current.timed) throw needsTimer;
}

function followReference(): void {
  if (!current || ++current.references <= freeReferences) return;
  current.allowed ??= freeReferences + referencesPerValue * valuesIn(current.value);
  if (current.references > current.allowed) throw new Error(`it passes the limit of ${current.allowed} uses of $ref`);
}

function goThrough(data: { length?: number }): void {
  if ((data.length ?? 0) > shortLength) mayTakeLong();
}

const hooks = {
  $ref: followReference,
  $dynamicRef: followReference,
  $recursiveRef: followReference,
  uniqueItems: goThrough,
  format: goThrough,
};

/** Has the code that this compiler writes call the hooks. */
export function meter(compiler: Ajv, _: typeof codeTag): Ajv {
  for (const [keyword, hook] of Object.entries(hooks)) {
    const definition = compiler.getKeyword(keyword) as CodeKeywordDefinition | false;
    if (!definition) continue;
    const { code } = definition;
    definition.code = (context, ruleType) => {
      context.gen.code(_`${context.gen.scopeValue("func", { ref: hook })}(${context.data})`);
      code(context, ruleType);
    };
  }
  return compiler;
}

/** Throws past a limit. A timer costs a thread, so a check runs under one only once it has shown that it needs to. */
export function withinEffort(validate: (value: unknown) => boolean, value: unknown): boolean {
  const run = (timed: boolean): boolean => {
    current = { value, references: 0, allowed: undefined, timed };
    return validate(value);
  };
  try {
    return run(false);
  } catch (error) {
    if (error !== needsTimer) throw error;
    return withinTime(() => run(true), freeMs + Math.floor(valuesIn(value) / valuesPerMs));
  } finally {
    current = undefined;
  }
}

let sandbox: { script: Script; context: { work?: (() => boolean) | undefined } } | undefined;

function withinTime(work: () => boolean, timeout: number): boolean {
  sandbox ??= { script: new Script("work()"), context: createContext({}) };
  const { script, context } = sandbox;
  context.work = work;
  try {
    for (const before = process.cpuUsage(); ; ) {
      try {
        return script.runInContext(context, { timeout });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
        // A process that was frozen or starved has not had its time.
        if (process.cpuUsage(before).user < 500 * timeout) continue;
        throw new Error(`it passes the limit of ${timeout} ms, as a pattern with nested repeats or uniqueItems can`);
      }
    }
  } finally {
    context.work = undefined;
  }
}

function valuesIn(value: unknown): number {
  if (typeof value !== "object" || value === null) return 1;
  return Object.values(value).reduce((sum: number, member) => sum + valuesIn(member), 1);
}
