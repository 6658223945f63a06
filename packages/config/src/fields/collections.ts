import { type Field, linesOf, refuse } from "./field.ts";
import { name } from "./scalars.ts";

/** Items in order. One alone needs no brackets. */
export function list<T>(item: Field<T>, most: number): Field<T[]> {
  return {
    read(value, what, report, uses) {
      const items = value.type === "list" ? value.items : [value];
      if (items.length > most) return report(value.at, `${what} has ${items.length} items, and the limit is ${most}`);
      const found = items.flatMap(
        (each) => item.read(each, each === value ? what : `an item of ${what}`, report, uses) ?? [],
      );
      return found.length > 0 ? (found as T[]) : undefined;
    },
    write(items) {
      const written = items.map((each) => item.write(each));
      if (written.every((each) => typeof each === "string")) return `[${written.join(", ")}]`;
      return written.flatMap((each) => [each].flat().map((line, index) => `${index === 0 ? "-" : " "} ${line}`));
    },
    schema: { type: "array", items: item.schema, maxItems: most },
  };
}

/** For a list whose absence allows everything, which nobody means by an empty one. */
export function notEmpty<T>(field: Field<T[]>): Field<T[]> {
  return {
    ...field,
    read(value, what, report, uses) {
      if (value.type !== "list" || value.items.length > 0) return field.read(value, what, report, uses);
      return report(value.at, `${what} is empty; name at least one, or leave it out to allow any`);
    },
    schema: { ...field.schema, minItems: 1 },
  };
}

/** Values under names of the user's own, in no order. */
export function dictionary<T>(member: Field<T>, most: number): Field<Record<string, T>> {
  return {
    read(value, what, report, uses) {
      if (value.type !== "mapping") return refuse(value, what, "give names and values, as in { order: a1 }", report);
      const { size } = value.entries;
      if (size > most) return report(value.at, `${what} has ${size} names, and the limit is ${most}`);
      const members = [...value.entries].flatMap(([key, entry]) => {
        name.read({ type: "string", text: key, at: entry.at, size: key.length, depth: 0 }, `a name in ${what}`, report);
        const found = member.read(entry.value, `a value in ${what}`, report, uses);
        return found === undefined ? [] : [[key, found] as const];
      });
      return Object.fromEntries(members.sort(([a], [b]) => (a < b ? -1 : 1)));
    },
    write: (members) =>
      Object.entries(members).flatMap(([key, each]) => linesOf(name.write(key) as string, member.write(each))),
    schema: { type: "object", additionalProperties: member.schema, maxProperties: most },
  };
}
