export { type MemoryStoreOptions, openMemoryStore } from "./memory-store.ts";
export { openRedisStore, type RedisStoreOptions } from "./redis-store.ts";
export type { RedisAccess } from "./redis-url.ts";
export {
  type Claim,
  type CommitResult,
  type Guard,
  type Listing,
  type Member,
  type Meter,
  maxTransactions,
  type Query,
  type Range,
  type Snapshot,
  type Store,
  type Take,
  type Transaction,
  type Versioned,
  type Write,
} from "./store.ts";
