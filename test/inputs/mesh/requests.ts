// For each RPC, a request that the scene answers. One that is not listed must answer an empty request.
import { randomUUID } from "node:crypto";
import { toPayload } from "@agent-reach/protocol";
import type { DescField } from "@bufbuild/protobuf";
import { type Scene, sha256 } from "./scene.ts";

const now = () => BigInt(Date.now());
const hello = {};
const schema = '{"type":"object","properties":{"text":{"type":"string","pattern":"^h"}}}';
const card = { name: "other", capabilities: [{ name: "other", inputSchemaJson: schema, examplesJson: ['"hi"'] }] };
const performer = { capability: "echo", agent: "worker", agentVersion: "1.0.0" };

export function requestsIn({ real, make, blob, ask, configuration, handler }: Scene) {
  const spec = () => ({ id: randomUUID(), capability: "echo", input: toPayload('{"text":"hi"}') });
  const content = toPayload('{"text":"a parcel"}');
  const attachments = [{ pointer: "/file", blob }];
  const [project, key, limit] = ["launch", "plan", 1];
  const planned = async (exportId = randomUUID()) => {
    while (!(await ask("PlanExport", { exportId, project })).planned);
    return { exportId };
  };
  const instance = () => ({ instanceId: "registered", epoch: 1n });
  const batch = async (name = randomUUID()) => {
    await ask("Call", { task: { ...spec(), batch: { batch: name, key } } });
    return { name };
  };
  return {
    Call: () => ({ task: spec() }),
    Submit: () => ({ tasks: [spec()] }),
    GetTask: () => ({ id: real.task }),
    WaitTask: () => ({ id: real.task }),
    WatchTask: () => ({ id: real.task }),
    ExplainTask: () => ({ id: handler.attempt.taskId }),
    ListTasks: () => ({ limit }),
    CancelTask: async () => ({ id: await make.waitingTask() }),
    GiveFeedback: () => ({ taskId: real.task, score: 0.5 }),
    FindCallable: () => ({ query: "say it again" }),
    RetryTask: async () => ({ taskId: await make.failedTask(), newTaskId: randomUUID() }),
    ListDeadLetters: () => ({ limit }),
    GetDeadLetter: () => ({ taskId: real.failed }),
    ReplayDeadLetters: async () => ({ replays: [{ taskId: await make.failedTask(), newTaskId: randomUUID() }] }),
    DropDeadLetters: () => ({ taskIds: [randomUUID()] }),
    Pause: () => ({ target: { target: { case: "capability", value: "hold" } } }),
    Resume: () => ({ target: { target: { case: "capability", value: "hold" } } }),
    DrainInstance: () => ({ instanceId: randomUUID() }),
    GetBatch: () => ({ name: "nightly" }),
    ListBatches: () => ({ limit }),
    ListBatchResults: () => ({ name: "nightly" }),
    CancelBatch: () => ({ name: "nightly" }),
    RetryBatch: () => ({ name: "nightly", requestId: randomUUID(), keys: ["first"] }),
    SetBatchBudget: async () => ({ ...(await batch()), budget: { tasks: 5n } }),
    ForgetBatch: () => batch(),
    ListQuestions: () => ({ limit }),
    GetQuestion: () => ({ id: real.question }),
    AnswerQuestion: async () => ({ id: await make.question(), valueJson: '{"a":1}', requestId: randomUUID() }),
    Publish: () => ({ notices: [{ id: randomUUID(), topic: "code.merged", data: content }] }),
    RecallSteps: () => ({ keys: ["step"] }),
    GetCallbackSecret: () => ({ id: real.callback }),
    async DeliverCallback() {
      const { secret } = await ask("GetCallbackSecret", { id: real.callback }, handler).catch(() => ({ secret: "" }));
      return { id: real.callback, secretHash: sha256(secret), bodyJson: "{}" };
    },
    ReleaseCaller: () => ({ caller: "admin" }),
    ListAuditLines: () => ({ limit }),
    GetTotals: () => ({ spanMs: 60_000n, by: [1, 2] }),

    ApplyConfig: () => ({ requestId: randomUUID(), files: [{ name: "f.yaml", text: configuration }] }),
    RollbackConfig: () => ({ requestId: randomUUID(), version: 1 }),
    WatchNamespaces: () => ({ kind: "Workflow" }),
    ListBusyCapabilities: () => ({ kind: "Workflow" }),
    ForgetCapability: async () => ({ name: await make.goneCapability() }),
    CreateToken: () => ({ token: make.newToken(), identity: "new", rights: { call: ["echo"] } }),
    RevokeToken: () => ({ id: real.token }),
    RotateToken: async () => ({ id: await make.token(), successor: make.newToken() }),

    WriteEntries: () => ({
      entries: [
        {
          id: randomUUID(),
          type: "note",
          content: { ...toPayload('{"file":null}'), attachments },
          parentIds: [real.entry],
        },
      ],
    }),
    GetEntry: () => ({ id: real.entry }),
    GetChain: () => ({ id: real.entry }),
    GetDescendants: () => ({ id: real.goal }),
    EraseEntry: async () => ({ id: await make.entry() }),
    SearchEntries: () => ({ query: "parcel", limit }),
    Assemble: () => ({ id: real.entry, maxTokens: 500 }),
    WriteBoard: () => ({ project, key, action: { case: "valueJson", value: '{"a":1}' }, writeId: randomUUID() }),
    GetBoardValue: () => ({ project, key }),
    ListBoardValues: () => ({ project }),
    ListBoardHistory: () => ({ project, key }),
    WatchBoard: () => ({ project }),
    CloseProject: () => ({ name: "old" }),
    ReopenProject: () => ({ name: "old" }),
    StartUpload: () => ({ blob: { id: sha256(randomUUID()).toString("hex"), size: 1 } }),
    WriteChunk: make.upload,
    FinishUpload: make.upload,
    ReadChunk: () => ({ blobId: blob.id }),
    RenewBlobs: () => ({ blobs: [blob] }),
    PlanExport: () => ({ exportId: randomUUID(), ids: [real.entry] }),
    ReadExport: () => planned(),
    EndExport: () => ({ exportId: randomUUID() }),
    ImportEntries: () => ({
      entries: [{ id: randomUUID(), type: "note", content, author: "me", createdAtMs: now(), retention: 3 }],
    }),
    ImportBoardChanges: () => ({
      project: randomUUID(),
      changes: [{ key, valueJson: "1", version: 1n, revision: 1n, author: "me", changedAtMs: now() }],
    }),

    // The first frames of streams.
    Exchange: () => ({ hello, submissions: [{ ref: 1, task: spec(), call: true }], waits: [{ taskId: real.task }] }),
    Attach: () => ({ hello, instance: { id: randomUUID(), card } }),
    Subscribe: () => ({ hello, subscription: { pattern: "code.*" } }),

    // For routers.
    CheckHandOver: () => ({ id: real.entry }),
    LookUpTokens: () => ({ ids: [real.token] }),
    Register: () => ({ ...instance(), routerId: "router", card }),
    Renew: () => ({ renewals: [instance()] }),
    Deregister: instance,
    AddEvidence: () => ({ evidence: [{ performer, attempts: 1, successes: 1, timed: 1, latencyMs: 5 }] }),
    AddRating: () => ({ performer, taskId: randomUUID(), score: 1 }),
    SetProbeResult: () => ({
      performer,
      result: { probe: "p", passed: true, atMs: now(), expiresAtMs: now() + 9000n },
    }),
    ReadProfiles: () => ({ capabilities: ["echo"] }),
    CompareMeanings: () => ({ query: "parcel" }),
    ArchiveTasks: () => ({
      tasks: [{ id: randomUUID(), capability: "echo", state: 6, createdAtMs: now(), endedAtMs: now(), record: "{}" }],
    }),
    ReadTasks: () => ({ ids: [real.task] }),
    SearchTasks: () => ({ limit }),
    AddTotals: () => ({
      replica: randomUUID(),
      sequence: 1n,
      changes: [{ namespace: "inner", row: { atMs: now(), capability: "echo", submitted: 1n } }],
    }),
    StoreAuditLines: () => ({
      lines: [{ namespace: "inner", line: { id: randomUUID(), atMs: now(), kind: "act", outcome: "succeeded" } }],
    }),
    SearchAudit: () => ({ limit }),
    RemoveEntries: () => ({ unusedIds: [real.entry], listedAtMs: now() }),
    RemoveBlobs: () => ({ unusedIds: [blob.id] }),
  };
}

/** What the streams take after their first frames. That of `Attach` is for an attempt which it holds. */
export const laterFrames = {
  Exchange: (first) => ({ ...first, hello: undefined }),
  Subscribe: () => ({ heartbeat: true }),
  Attach: (_first, { fence }) => ({
    accepts: [fence],
    suspensions: [{ fence }],
    events: [{ fence, number: 1, data: { case: "deltaJson", value: '{"a":1}' } }],
    usages: [{ fence, total: { cost: 1 } }],
    results: [{ fence, result: { case: "output", value: toPayload('{"a":1}') }, events: 1 }],
  }),
};

/** Valid values for the fields that those requests leave out, by the ends of their names. */
export function fittingIn({ real, handler }: Scene) {
  const byName = {
    json: '{"a":[1,"b"]}',
    fence: handler.attempt.fence,
    version: "1.0.0",
    traceparent: `00-${real.trace}-${"b2".repeat(8)}-01`,
    trace_id: real.trace,
    trace: real.trace,
    context_id: real.entry,
    parent_ids: real.entry,
    entry_ids: real.entry,
    task_id: real.task,
    task_ids: real.task,
    depends_on: real.failed,
    capability: "echo",
    on_complete: "echo",
    agent: "worker",
    project: "launch",
    patterns: "echo.*",
  };
  return ({ name }: DescField) => Object.entries(byName).find(([end]) => name.endsWith(end))?.[1];
}
