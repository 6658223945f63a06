export { type ContextHubOptions, startContextHub } from "./context-hub.ts";
