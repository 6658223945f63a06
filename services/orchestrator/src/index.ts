export { startOrchestrator } from "./orchestrator.ts";
