// The order agent, with a few orders in place of a database.
import { PermanentError } from "agent-reach";

const orders = new Map([
  ["A-1001", { customer: "C-17", item: "kettle", daysSinceDelivery: 3, status: "delivered" }],
  ["A-1002", { customer: "C-17", item: "espresso machine", daysSinceDelivery: 12, status: "delivered" }],
  ["A-1003", { customer: "C-42", item: "headphones", daysSinceDelivery: 1, status: "delivered" }],
  ["A-1004", { customer: "C-17", item: "toaster", daysSinceDelivery: 95, status: "delivered" }],
]);

function find({ orderId }) {
  const order = orders.get(orderId);
  if (order) return order;
  throw new PermanentError(`there is no order ${orderId}; try ${[...orders.keys()].join(", ")}`, { code: "NO_ORDER" });
}

export const orderAgent = {
  name: "orders",
  capabilities: {
    "order.find": find,
    "order.mark": { idempotent: true, handler: (input) => Object.assign(find(input), { status: input.status }) },
  },
};
