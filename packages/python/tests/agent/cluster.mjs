// Two routers that are processes of their own, on real Redis, NATS and Postgres.
import { startCluster } from "../../../../scripts/reach-processes.mjs";

const cluster = await startCluster();
process.once("SIGTERM", () => cluster.stop().then(() => process.exit()));
console.log(`ready REACH_URL=${cluster.settings.REACH_URL} REACH_FIRST_ROUTER_PID=${cluster.routers[0].pid}`);
