export { startRouter } from "./router.ts";
export type { RouterOptions } from "./scope.ts";
