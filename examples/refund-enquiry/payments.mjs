// The payment agent, with a ledger in place of a payment provider. Amounts are in cents.
const charges = new Map([
  ["A-1001", 3_900],
  ["A-1002", 64_900],
  ["A-1003", 8_900],
  ["A-1004", 2_500],
]);
/** By the key of the request, as a provider keeps them: one that is sent twice pays once. */
const refunds = new Map();

function find({ orderId }) {
  const paidBack = [...refunds.values()].filter((refund) => refund.orderId === orderId);
  return { refundableCents: paidBack.reduce((left, { cents }) => left - cents, charges.get(orderId) ?? 0) };
}

function refund({ orderId, cents }, task) {
  if (!refunds.has(task.requestId)) refunds.set(task.requestId, { id: `R-${refunds.size + 1}`, orderId, cents });
  return refunds.get(task.requestId);
}

export const paymentAgent = {
  name: "payments",
  capabilities: { "payment.find": find, "payment.refund": { idempotent: true, handler: refund } },
};
