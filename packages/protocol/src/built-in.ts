/** Capabilities that the router serves itself, so that a handler's steps and waits are children like any other. */
export const builtIn = {
  step: "reach.step",
  sleep: "reach.sleep",
  ask: "reach.ask",
  callback: "reach.callback",
} as const;

/** No agent may offer a capability that begins so. */
export const reservedPrefix = "reach.";
/** In one RecallSteps. */
export const maxRecalledSteps = 1000;

const builtInNames: readonly string[] = Object.values(builtIn);

export function isBuiltIn(capability: string): boolean {
  return builtInNames.includes(capability);
}
