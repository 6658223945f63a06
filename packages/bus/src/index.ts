export { type Bus, type Inbox, type LogEntry, type LogName, maxBodyBytes } from "./bus.ts";
export { type MemoryBusOptions, openMemoryBus } from "./memory/memory-bus.ts";
export { type NatsBusOptions, openNatsBus } from "./nats/nats-bus.ts";
