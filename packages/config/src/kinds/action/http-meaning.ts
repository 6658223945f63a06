// What the bridge loads of an action's `http`.
export type { HttpSpec, RequestSpec } from "./http.ts";
export { placeholdersIn, splitUrl } from "./http-address.ts";
export type { AuthSpec } from "./http-auth.ts";
