export { attach } from "./offer.ts";
export { findRemote } from "./remote.ts";
