export { type Reply, reply } from "./bindings.ts";
export { cardJsonOf } from "./card.ts";
export { Visit } from "./visit.ts";
