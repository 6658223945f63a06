interface Step {
  name?: string | undefined;
  needs?: readonly string[] | undefined;
}

/** The arrows that give the steps' order. One that follows from others would only cross them. */
export function directNeeds(steps: readonly Step[]): { from: string; to: string }[] {
  const needsOf = new Map(steps.map(({ name = "", needs = [] }) => [name, needs]));
  return [...needsOf].flatMap(([to, needs]) => {
    const implied = new Set(needs.flatMap((name) => needsOf.get(name) ?? []));
    // A set's iteration reaches what is added during it.
    for (const name of implied) for (const earlier of needsOf.get(name) ?? []) implied.add(earlier);
    return needs.filter((name) => !implied.has(name)).map((from) => ({ from, to }));
  });
}
