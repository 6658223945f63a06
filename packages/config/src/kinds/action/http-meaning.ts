// What the bridge loads of an action's `http`.
export { isMap, kindOf } from "../../expressions/values.ts";
export type { HttpSpec, RequestSpec } from "./http.ts";
export { placeholdersIn, splitUrl } from "./http-address.ts";
export type { AuthSpec } from "./http-auth.ts";
