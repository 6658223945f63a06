export type { Policy } from "./policies.ts";
