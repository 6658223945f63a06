export { HttpClient } from "./client.ts";
export type { Call, CallingTask, HttpTarget, Reply } from "./contract.ts";
export { HttpFailure } from "./failure.ts";
export { taskErrorOf } from "./task-error.ts";
export { factsOf } from "./templates.ts";
