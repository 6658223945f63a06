export { type Bus, type Inbox, type LogEntry, type LogName, maxBodyBytes } from "./bus.ts";
