/** Capabilities that the router serves itself, so that a handler's steps and waits are children like any other. */
export const builtIn = { step: "reach.step", sleep: "reach.sleep", ask: "reach.ask" } as const;

export function isBuiltIn(capability: string): boolean {
  return capability === builtIn.step || capability === builtIn.sleep || capability === builtIn.ask;
}
