import { quote, ReachError } from "@agent-reach/protocol";
import type { Write } from "@agent-reach/store";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import { digestOf } from "../../task/digest.ts";
import type { Amendment } from "../../task/event.ts";
import { askedFor, descendsFrom, gaveUpUnrun, storedKey } from "../../task/record.ts";
import { Duplicate, type Rule } from "../rule.ts";
import { callOf } from "./matches.ts";

interface Entry {
  v: number;
  taskId: string;
  inputDigest: string;
}

const format = 1;

/** A duplicate may be a submit, which is promised a wait for as long as it takes. */
export const rejoin: Amendment = {
  type: "amended",
  amend({ record }) {
    if (record.rejoined) return false;
    record.rejoined = true;
    return true;
  },
};

/** A key stands for one task of its capability, from the submit until a while after the end. */
export const idempotency: Rule = {
  admit(change, { idempotencyKey: key, input, retryOf, parent }) {
    if (key === undefined) return;
    const { record } = change;
    const matched = parent?.task?.record.matches?.[callOf(record, key, input)];
    if (matched) throw new Duplicate(matched);
    const at = keys.idempotency(record.capability, storedKey(record, key));
    const inputDigest = digestOf(input);
    const found = change.lookUp(at);
    const entry = found && (JSON.parse(found.value) as Entry);
    if (entry) checkFormat(`the idempotency key ${quote(key)}`, entry.v, format);
    if (entry && entry.taskId !== retryOf?.id) {
      // A task that is run again takes its key over only from itself.
      if (retryOf) return;
      const { taskId } = entry;
      if (entry.inputDigest !== inputDigest) {
        const message = `the idempotency key ${quote(key)} belongs to task ${taskId}, which has other input`;
        throw new ReachError("IDEMPOTENCY_CONFLICT", `${message}; give each different call its own key`, { taskId });
      }
      if (descendsFrom(record, taskId)) {
        const message = `the idempotency key ${quote(key)} is that of task ${taskId}, which would wait for itself`;
        throw new ReachError("DEADLOCK", `${message}; give the child a key of its own`);
      }
      throw new Duplicate(taskId);
    }
    record.idempotency = { key, inputDigest };
    change.writes.push(entryWrite(at, (found?.version ?? 0) + 1, record.id, inputDigest));
  },

  settleTask({ record, writes, world: { limits } }) {
    record.matches = undefined;
    if (!record.idempotency) return;
    const at = keys.idempotency(askedFor(record), storedKey(record, record.idempotency.key));
    // Its caller was told to try again, which must then run.
    if (gaveUpUnrun(record)) writes.push({ op: "delete", keys: [at] });
    else {
      const ttlMs = Math.min(limits.idempotencyRetentionMs, limits.historyRetentionMs);
      writes.push({ ...entryWrite(at, record.endedAt as number, record.id, record.idempotency.inputDigest), ttlMs });
    }
  },
};

function entryWrite(key: string, version: number, taskId: string, inputDigest: string): Write & { op: "put" } {
  return { op: "put", key, version, value: JSON.stringify({ v: format, taskId, inputDigest } satisfies Entry) };
}
