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
priority: high
delivery: at_most_once
maxAttempts:
  high: 5
  low: 1
backoff: 0s
timeout: 5s
idleTimeout: 1500ms
totalTimeout: 90m
enforce:
  delivery: exactly_once
  maxAttempts: 3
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
`;
