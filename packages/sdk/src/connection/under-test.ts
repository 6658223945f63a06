import { refuseUnderTest } from "./current-task.ts";

/** The same methods, each of which is refused by its name if a handler under `runHandler` calls it. */
export function needingMesh<Methods extends object>(path: string, methods: Methods): Methods {
  const guarded = Object.entries(methods).map(([key, member]: [string, unknown]) => {
    const name = `${path}.${key}`;
    if (typeof member !== "function") return [key, member instanceof Object ? needingMesh(name, member) : member];
    const method = (...args: unknown[]): unknown => {
      refuseUnderTest(name);
      return member.apply(methods, args);
    };
    return [key, method];
  });
  return Object.fromEntries(guarded);
}
