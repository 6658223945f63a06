export { type ServiceName, type ServiceOptions, startService } from "./cluster.ts";
export { type EmbeddedOptions, startEmbedded } from "./embedded.ts";
export type { Running } from "./host.ts";
