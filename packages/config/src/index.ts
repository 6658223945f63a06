export { type Change, changesBetween } from "./changes.ts";
export { type Draft, readFiles, type SourceFile } from "./draft.ts";
export { yamlOf } from "./kinds/all.ts";
export { merge, unknownCapabilities } from "./merge.ts";
export { maxProblems, type Problem } from "./source/problems.ts";
export { type Document, decodeConfig, encodeConfig } from "./stored.ts";
