// What must hold, judged by the service's own record.
import { limitPerSecond } from "./service.mjs";

/** `run.createdBeforeUrgent` is how many orders the service had when the last urgent one had been submitted. */
export function findingsOf({ orders, dropped, repeats, requests, busiestSecond, throttled }, run) {
  const references = new Set(orders.map(({ reference }) => reference));
  const isUrgent = ({ reference }) => reference.startsWith("urgent");
  const bulkFrom = (index) => orders.slice(index).filter((order) => !isUrgent(order)).length;
  const [waiting, overtaken] = [bulkFrom(run.createdBeforeUrgent), bulkFrom(orders.findLastIndex(isUrgent))];
  const inOrder = orders.filter(
    ({ events: [first, second, more] }) =>
      first?.event === "shipped" && second?.event === "notify" && first.sequence < second.sequence && !more,
  );
  return [
    {
      holds: orders.length === run.ordered && references.size === run.ordered,
      text: `${run.ordered} orders created ${orders.length}, of which ${references.size} differ; ${dropped} replies were dropped, and ${repeats} repeats recognised`,
    },
    {
      holds: throttled === 0,
      text: `of ${requests} requests, the busiest second had ${busiestSecond}; the limit is ${limitPerSecond}, and ${throttled} were refused`,
    },
    {
      // Not all: some were under way, and one start in eleven goes to the lower priority, so that it cannot starve.
      holds: overtaken > waiting / 2,
      text: `every urgent order overtook ${overtaken} of the ${waiting} bulk orders that were waiting before it`,
    },
    {
      holds: inOrder.length === run.shipped,
      text: `"mark shipped" landed before "notify", with a lower sequence number, for ${inOrder.length} of ${run.shipped} orders`,
    },
  ];
}
