// A worker thread does not inherit its parent's way of loading TypeScript. The bundle has no need of this file.
import { register } from "tsx/esm/api";

register();
await import("./pglite-worker.ts");
