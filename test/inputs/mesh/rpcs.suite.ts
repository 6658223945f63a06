// Every RPC that the protos declare, sent a valid request in which a few fields, or a few bytes, are wrong.
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { permissionOf } from "@agent-reach/service-kit";
import { clone, create, type DescMethod } from "@bufbuild/protobuf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { patience, seed, seeded } from "../chance.ts";
import { oddTexts, spoilBytes } from "../damage.ts";
import { fittingIn, laterFrames, requestsIn } from "./requests.ts";
import { isEmbedded, type Scene } from "./scene.ts";
import { dial, encode, faultIn, methodNamed, methods, type Sender } from "./wire.ts";
import { fieldEdits, pathsOf } from "./wrong-messages.ts";

const forRouters = methods.filter((method) => permissionOf(method).who === "routers");
const forClients = methods.filter((method) => !forRouters.includes(method));
const administrative = forClients.filter((method) => permissionOf(method).administrative);
const ordinary = forClients.filter((method) => !administrative.includes(method));

/** A request that is taken may rightly wait for ever, as for a delayed task. It is left after this long. */
const mayWait = ({ name, methodKind }: DescMethod) => methodKind !== "unary" || ["Call", "WaitTask"].includes(name);
const lingerMs = 100;
const forHandlers = ["RecallSteps", "GetCallbackSecret"];
const atOnce = 8;

export function testEveryRpc(sceneOf: () => Scene) {
  let scene: Scene;
  let requests: ReturnType<typeof requestsIn>;
  const doors = new Map<DescMethod, Scene["open"]>();
  const cursors = new Map<DescMethod, string>();

  function senderOf(method: DescMethod): Sender {
    if (forClients.includes(method)) return forHandlers.includes(method.name) ? scene.handler : scene.admin;
    // A router's word is taken for what a task's record holds, so its requests go where no real router reads.
    return method.name === "CheckHandOver" ? scene.router : { ...scene.router, namespace: "inner" };
  }
  const validRequest = async (method: DescMethod) => (await requests[method.name]?.()) ?? {};

  /** Gives how it ended. With `later`, that is sent once the stream has been welcomed. */
  async function send(method: DescMethod, sender: Sender, request, { later = undefined, patient = false } = {}) {
    const stream = (doors.get(method) ?? scene.open)(method, sender);
    if (method.methodKind === "bidi_streaming") stream.call.write(request);
    else stream.call.end(request);
    if (later && (await stream.first())) stream.call.write(later);
    return ending(method, stream, patient);
  }

  async function ending(method: DescMethod, { call, ended, first }, patient = false) {
    if (!mayWait(method)) return ended;
    await (patient ? first() : Promise.race([ended, sleep(lingerMs)]));
    // A server must end a two-way stream once its client has.
    if (method.methodKind === "bidi_streaming") return call.end() && ended;
    call.cancel();
    const { responses, error } = await ended;
    return { responses, error: /Cancelled on client/.test(error?.message) ? undefined : error };
  }

  /** Without this, the wrong requests might all be refused at the door. */
  async function expectAnswers(tried: DescMethod[]) {
    const refused = {};
    for (const method of tried) {
      const { responses, error } = await send(method, senderOf(method), await validRequest(method), { patient: true });
      const [{ results, refusal, nextPageToken, next } = {}] = responses;
      const failure = error ?? results?.[0]?.error ?? refusal?.error;
      if (failure) refused[method.name] = `${failure.reason}: ${failure.message}`;
      if (nextPageToken || next) cursors.set(method, nextPageToken || next);
    }
    return refused;
  }

  function trials(method: DescMethod) {
    const fitting = fittingIn(scene);
    const known = {
      names: scene.names,
      fitting: (field) => (/page/.test(field.name) ? cursors.get(method) : fitting(field)),
    };
    const odd = fc.constantFrom(...oddTexts.filter((text) => text.isWellFormed() && text.length < 500));
    const usual = senderOf(method);
    const forged = fc.tuple(odd, fc.constantFrom(...scene.names), fc.nat(2)).map(([text, taskId, which]) => ({
      ...usual,
      ...[{ namespace: text }, { attempt: { taskId, fence: text } }, { attempt: { taskId: text, fence: "1" } }][which],
    }));
    const others = forRouters.includes(method) ? [] : [fc.constant(scene.handler), fc.constant(scene.limited)];
    return fc.record({
      sender: fc.oneof({ weight: 12, arbitrary: fc.constant(usual) }, forged, ...others),
      edits: fc.array(fieldEdits(method.input, known), { minLength: 1, maxLength: 2 }),
      garble: fc.oneof({ weight: 7, arbitrary: fc.constant(undefined) }, spoilBytes),
      later: fc.boolean(),
    });
  }

  async function attempt(method: DescMethod, { sender, edits, garble, later }) {
    const spoilt = (valid) => {
      const request = clone(method.input, create(method.input, valid));
      if (garble) return garble(encode(method, request));
      for (const edit of edits) edit(request);
      return request;
    };
    const valid = await validRequest(method);
    if (!later || method.methodKind !== "bidi_streaming") {
      const request = spoilt(valid);
      return { request, ...(await send(method, sender, request)) };
    }
    if (method.name !== "Attach") {
      const request = spoilt(laterFrames[method.name](await validRequest(method)));
      return { request, ...(await send(method, sender, valid, { later: request })) };
    }
    const instance = await scene.attach();
    const request = spoilt(laterFrames.Attach(valid, instance.attempt));
    instance.call.write(request);
    const { responses, error } = await ending(method, instance);
    // What an instance said is read back by others.
    const read = await Promise.all(
      ["GetTask", "ExplainTask"].map((name) => send(methodNamed(name), scene.admin, { id: instance.attempt.taskId })),
    );
    return { request, responses: [responses, read], error: read.find((each) => each.error)?.error ?? error };
  }

  async function expectNoFaults(tried: DescMethod[]) {
    const faults = new Map<string, string>();
    for (const method of tried) {
      const queue = fc.sample(trials(method), seeded(2 + pathsOf(method.input).length / 2));
      const work = async () => {
        for (let trial = queue.shift(); trial; trial = queue.shift()) {
          const { request, ...outcome } = await attempt(method, trial);
          const fault = faultIn(outcome, forClients.includes(method));
          const { token: _, ...sender } = trial.sender;
          if (fault) faults.set(`${method.name}: ${fault.slice(0, 200)}`, shown({ sender, request }));
        }
      };
      await Promise.all(Array.from({ length: mayWait(method) ? 3 * atOnce : atOnce }, work));
      if (method.name === "Pause") {
        for (const { target } of (await scene.ask("ListPauses", {})).pauses) await scene.ask("Resume", { target });
      }
    }
    expect.soft(Object.fromEntries(faults), `seed ${seed}`).toEqual({});
    expect(scene.troubles()).toEqual([]);
  }

  test("each RPC answers the request from which the wrong ones are made", async () => {
    scene = sceneOf();
    requests = requestsIn(scene);
    expect(await expectAnswers(forClients)).toEqual({});
  });

  test("wrong requests get clear errors", { timeout: patience }, () => expectNoFaults(ordinary));

  test("wrong requests of an administrator get clear errors", { timeout: patience }, () =>
    expectNoFaults(administrative),
  );

  test("whatever they have stored can be listed", async () => {
    for (const method of ordinary.filter(({ name }) => /^(List|Search|Examine|GetTotals|GetConfig)/.test(name))) {
      const request = { ...(await validRequest(method)), limit: 100 };
      expect.soft(faultIn(await send(method, scene.admin, request)), method.name).toBeUndefined();
    }
  });

  // In the embedded mesh these have no port.
  test.skipIf(isEmbedded)("wrong requests of a router get clear errors", { timeout: patience }, async () => {
    const [registry, hub] = [scene.settings.REACH_REGISTRY_URL, scene.settings.REACH_CONTEXT_HUB_URL].map(dial);
    for (const method of forRouters) doors.set(method, method.parent.typeName.includes(".registry.") ? registry : hub);
    expect.soft(await expectAnswers(forRouters)).toEqual({});
    await expectNoFaults(forRouters);
  });
}

/** Without the fields that are not set. */
function shown(value): string {
  const isSet = ([key, member]) =>
    key !== "$typeName" && member && member.length !== 0 && !("case" in Object(member) && !member.case);
  const brief = (part) => {
    if (Array.isArray(part)) return part.length > 2 ? [brief(part[0]), `${part.length} in all`] : part.map(brief);
    if (typeof part !== "object" || part instanceof Uint8Array) return part;
    return Object.fromEntries(
      Object.entries(part)
        .filter(isSet)
        .map(([key, member]) => [key, brief(member)]),
    );
  };
  return inspect(brief(value), {
    depth: 9,
    breakLength: Number.POSITIVE_INFINITY,
    compact: true,
    maxStringLength: 120,
  });
}
