// agent-reach/ai-sdk: the Vercel AI SDK, both ways. Nothing else in the package imports "ai".
export { type AgentCapabilityOptions, asCapability } from "./capability.ts";
export { asTools, throwIfHalted } from "./tools.ts";
