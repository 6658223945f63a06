// The risk agent. A formula stands in for the model that a real one would ask.
const earlierRefunds = new Map([["C-42", 4]]);

async function standInModel({ customer, daysSinceDelivery }) {
  const signs = [];
  const earlier = earlierRefunds.get(customer) ?? 0;
  if (earlier >= 3) signs.push(`${earlier} earlier refunds`);
  if (daysSinceDelivery <= 1) signs.push("asked on the day after delivery");
  return { level: signs.length >= 2 ? "high" : "low", signs };
}

export const riskAgent = {
  name: "risk",
  capabilities: {
    // As a step, the model's answer is recorded: a handler that runs again does not pay for it twice.
    "risk.assess": (order, task) => task.step("ask the model", () => standInModel(order)),
  },
};
