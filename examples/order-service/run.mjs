// `npm run demo:orders`: 1,000 orders through the mesh, to a service that is slow, rate-limited and drops replies.
import { readFile } from "node:fs/promises";
import { onStage } from "../stage.mjs";
import { findingsOf } from "./findings.mjs";
import { startOrderService } from "./service.mjs";

const [bulk, urgent, shipped] = [900, 100, 150];

const orders = (kind, length, priority) =>
  Array.from({ length }, (_, index) => ({
    capability: "order.create",
    input: { reference: `${kind}-${index}` },
    priority,
  }));

/** `submitMany` gives an error in the place of a task that was refused. */
const resultsOf = (handles) =>
  Promise.all(handles.map((each) => (each instanceof Error ? Promise.reject(each) : each.result())));

const service = await startOrderService();
await onStage({ folder: import.meta.dirname, identity: "shop" }, async ({ mesh }) => {
  const file = await readFile(new URL("orders.yaml", import.meta.url), "utf8");
  await mesh.config.apply([{ name: "orders.yaml", text: file.replaceAll("http://orders.internal", service.url) }]);
  const began = performance.now();

  console.log(`Placing ${bulk} bulk orders, and behind them ${urgent} urgent ones, at ${service.url}`);
  const placed = await mesh.submitMany([...orders("bulk", bulk, "low"), ...orders("urgent", urgent, "high")]);
  const createdBeforeUrgent = service.seen.orders.length;
  const created = await resultsOf(placed);

  console.log(`Marking ${shipped} of them shipped, and notifying their customers`);
  // Both are submitted at once. The ordering key alone keeps the notice behind, through any retry of the first.
  const updates = created.slice(-shipped).flatMap(({ id }) => [
    { capability: "order.mark-shipped", input: { id }, orderingKey: `order-${id}` },
    { capability: "order.notify", input: { id }, orderingKey: `order-${id}` },
  ]);
  await resultsOf(await mesh.submitMany(updates));

  console.log(`\nWhat the service saw in ${((performance.now() - began) / 1000).toFixed(1)} s:`);
  for (const { holds, text } of findingsOf(service.seen, { ordered: bulk + urgent, shipped, createdBeforeUrgent })) {
    console.log(`  ${holds ? "ok    " : "FAILED"}  ${text}`);
    if (!holds) process.exitCode = 1;
  }
});
service.close();
