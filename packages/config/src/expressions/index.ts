// What routers and the orchestrator load. It imports none of the code that reads files.
export { compile, type Read } from "./compile.ts";
export { evaluate, holds } from "./evaluate.ts";
export { type AttachedLeaf, fromJson, preview, toJson } from "./json.ts";
export { type Result, staged } from "./staged.ts";
export { isTemplated, partsOf, render, renderText, soleExpression } from "./template.ts";
export { Digits, isMap, type Scope } from "./values.ts";
