// What routers and the orchestrator load. It imports none of the code that reads files.
export { evaluate, holds } from "./evaluate.ts";
export { type AttachedLeaf, fromJson, preview, toJson } from "./json.ts";
export { type Result, staged } from "./staged.ts";
export { render, renderText } from "./template.ts";
export { Digits, isMap, type Scope } from "./values.ts";
