import { expect } from "vitest";
import { policiesOf } from "./in-force.ts";
import { encodeConfig, merge, readFiles } from "./index.ts";

const filesOf = (texts) =>
  Object.entries(typeof texts === "string" ? { "f.yaml": texts } : texts).map(([name, text]) => ({ name, text }));

/** Applies one text, or several by their files' names. Problems are given as they are printed. */
export function applied(texts, { over = [], prune = false } = {}) {
  const { documents, problems } = merge(over, readFiles(filesOf(texts)), prune);
  return {
    documents,
    problems: problems.map(({ file, line, column, message }) => `${file}:${line}:${column}: ${message}`),
  };
}

export function documentsOf(texts, options = {}) {
  const { documents, problems } = applied(texts, options);
  expect(problems).toEqual([]);
  return documents;
}

export const inForce = (texts) => policiesOf(encodeConfig(documentsOf(texts)));

/** A Policy for the capability `a`, whose further fields begin on line 3. */
export const policy = (fields = "", capability = "a") => `kind: Policy\ncapability: ${capability}\n${fields}\n`;
export const fixedOutput = (value) => policy(`breaker:\n  fallback:\n    output: ${value}`);

export const everyField = `kind: Limit
name: model-provider
requests: 500/min
tokens: 200000/min
cost: 2.5/h
---
kind: Policy
capability: order.create
callers: [order-agent, "shop.*"]
priority: high
delivery: at_most_once
maxAttempts:
  high: 5
  low: 1
backoff: 0s
timeout: 5s
idleTimeout: 1500ms
totalTimeout: 90m
budget:
  tokens: 100000
  cost: 2.5
enforce:
  delivery: exactly_once
  maxAttempts: 3
  budget:
    tasks: 50
strategy:
  filter: "task.labels.region in candidate.tags"
  score: "-candidate.cost"
patience: 250ms
canary:
  version: 2.0.0-rc.1
  weight: 2.5%
  tolerance: 10%
  maxSlowdown: 1.5
rateLimit: 100/s
concurrency: 8
queueLimit: 1000
limits: [model-provider]
breaker:
  failures: 3
  openFor: 1m
  trials: 2
  fallback:
    output: {"note":"café\\n值"}
cache: 10m
approval:
  if: "input.amount > 100"
  approvers: [finance]
  timeout: 1d
  default: reject
loops:
  similarity: 0.9
  ask:
    approvers: [operations]
    timeout: 1h
alerts:
  failures: 2.5%
  p95: 2s
  backlog: 50000
  noAgent: off
  untaken: 1h
`;

/** So that a test's text needs no escapes: `<< x >>` stands for an expression in its marks. */
export const marked = (text) => text.replaceAll("<<", "${{").replaceAll(">>", "}}");

/** A Workflow `w` with a step `a`, whose further steps begin on line 5. */
export const workflow = (steps = "", more = "") =>
  marked(`kind: Workflow\nname: w\nsteps:\n  a: { value: 1 }\n${steps.replace(/^/gm, "  ")}\n${more}\n`);

export const everyAction = marked(`kind: Workflow
name: order.refund
description: Refunds an order
input: { type: object, required: [id] }
schedule: { cron: "30 7 * * MON-FRI", timeZone: Europe/Berlin, input: { id: "<< schedule.at >>" } }
notice: { topic: order.*, if: notice.data.total > 0, input: "<< notice.data >>" }
steps:
  find:
    call: order.find
    input: { id: "<< input.id >>" }
    timeout: 5s
    labels: { order: "<< input.id >>" }
    fallback: { value: { lines: [], why: "<< error.message >>" } }
  total: { value: "<< size(steps.find.output.lines) >>" }
  rest: { sleep: 1s, needs: find }
  pay:
    call: payment.refund
    if: steps.total.output > 0
    forEach: "<< steps.find.output.lines >>"
    concurrency: 4
    input: { line: "<< item >>", at: "<< index >>" }
    continueOnError: true
    compensate: { call: payment.charge, input: "<< output >>" }
  sign: { ask: "Refund << input.id >>?", schema: { type: boolean }, approvers: [finance], timeout: 1d, default: false }
  quotes: { gather: risk.score, input: "<< input >>", count: 3, quorum: 2, deadline: 10s }
  vote:
    decide: risk.review
    rules: [{ if: steps.total.output > 100, verdict: reject, reason: too large }]
    choices: [approve, reject]
    arbiter: { capability: risk.lead }
    notes: "<< steps.quotes.output >>"
  letter:
    repeat:
      steps:
        write: { call: letter.write, input: "<< round == 1 ? null : previous.review.output >>" }
        review: { call: letter.review, input: "<< steps.write.output >>" }
      until: steps.review.output.ok
      max: 3
checks:
  - { that: size(output) > 0, message: "no letter for << input.id >>" }
output: "<< steps.letter.output.write >>"
`);
