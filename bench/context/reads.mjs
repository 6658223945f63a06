// Reads from a small hub and a large one, in turn.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { percentile } from "../statistics.mjs";
import { chinese } from "./corpus.mjs";
import { chainLength, idOf, load, ticketHolders, ticketOf } from "./load.mjs";
import { timed } from "./stage.mjs";

const warmUps = 50;

const searchFor = (queryOf) => (context, size) => {
  const ticket = ticketOf(randomInt(size), size);
  return {
    read: () => context.search(queryOf(ticket)),
    check: ({ entries }) => entries.filter(({ summary }) => summary.endsWith(` ${ticket}`)).length === ticketHolders,
  };
};

/** Each draws another entry every time, from all over the table. */
const reads = {
  get(context, size) {
    const id = idOf(randomInt(size));
    return { read: () => context.get(id), check: (entry) => entry.id === id };
  },
  [`chain of ${chainLength}`](context, size) {
    const id = idOf(size - 1 - randomInt(size / chainLength));
    return { read: () => context.chain(id), check: (chain) => chain.length === chainLength };
  },
  "search for a rare word": searchFor((ticket) => ticket),
  // About 1%, 24% and 5% of the entries hold "problem", "pro" and "part".
  "search by a question": searchFor((ticket) => `What problem does the pro part ${ticket} have?`),
  "search in Chinese": searchFor((ticket) => `${ticket}的${chinese[20]}是什么？`),
};

export async function measureReads({ startMesh }, { small, large, samples }) {
  const hubs = [];
  for (const [name, size] of Object.entries({ small, large })) {
    const hub = await startMesh(name);
    const { ms } = await timed(() => load(hub, size));
    console.error(`loaded ${size} entries in ${(ms / 1000).toFixed(0)} s`);
    hubs.push({ size, context: hub.mesh.context });
  }

  const figures = [];
  for (const [name, draw] of Object.entries(reads)) {
    const times = hubs.map(() => []);
    for (let sample = -warmUps; sample < samples; sample++) {
      for (const turn of sample % 2 ? [0, 1] : [1, 0]) {
        const { read, check } = draw(hubs[turn].context, hubs[turn].size);
        const { ms, result } = await timed(read);
        assert(check(result), `${name} gave a wrong answer among ${hubs[turn].size} entries`);
        if (sample >= 0) times[turn].push(ms);
      }
    }
    const [smallMs, largeMs] = times.map((all) => percentile(all, 50));
    figures.push(
      { name: `${name} among ${small}, ms`, value: smallMs },
      { name: `${name} among ${large}, ms`, value: largeMs },
      { name: `${name}, ratio`, value: largeMs / smallMs, atMost: 2 },
    );
  }
  return figures;
}
