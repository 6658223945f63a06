import { nearest } from "@agent-reach/config";
import { fitsWildcard, quote, ReachError } from "@agent-reach/protocol";
import type { NamedOperation } from "./names.ts";
import type { ImportOptions } from "./options.ts";

/** Those with one of the tags or names, or all if none is given, less the excluded. A flag that matches none is a slip. */
export function chosen(all: readonly NamedOperation[], options: ImportOptions): NamedOperation[] {
  const { tags = [], operations = [], except = [] } = options;
  function matching(flag: string, patterns: readonly string[], of: (operation: NamedOperation) => string[]) {
    return patterns.flatMap((pattern) => {
      const found = all.filter((operation) => of(operation).some((text) => matches(pattern, text)));
      if (found.length > 0) return found;
      const near = nearest(pattern, all.flatMap(of));
      const advice = near ? `did you mean ${quote(near)}?` : "--list shows the operations and their tags";
      throw new ReachError("INVALID_ARGUMENT", `${flag} ${quote(pattern)} matches no operation; ${advice}`);
    });
  }
  const namesOf = ({ id, ownName, name, method, path }: NamedOperation): string[] => [
    id ?? ownName,
    ownName,
    name,
    `${method} ${path}`,
  ];
  const wanted = new Set([
    ...matching("--tag", tags, (each) => each.tags),
    ...matching("--operation", operations, namesOf),
  ]);
  const unwanted = new Set(matching("--except", except, namesOf));
  return all.filter((operation) => (wanted.size === 0 || wanted.has(operation)) && !unwanted.has(operation));
}

/** In any case, with `*` for any text. */
function matches(pattern: string, given: string): boolean {
  return fitsWildcard(pattern.trim().toLowerCase(), given.toLowerCase());
}
