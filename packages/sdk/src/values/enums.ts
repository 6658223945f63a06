/** A protobuf enum's values as users see them: `TIMED_OUT` is "timed_out". */
export class EnumNames<Name extends string> {
  readonly names: Name[];
  readonly #values: Record<string, string | number>;

  constructor(values: Record<string, string | number>) {
    this.#values = values;
    const known = Object.keys(values).filter((key) => typeof values[key] === "number" && key !== "UNSPECIFIED");
    this.names = known.map((key) => key.toLowerCase() as Name);
  }

  /** A value from a newer mesh shows as "unknown". */
  nameOf(value: number): Name {
    return String(this.#values[value] ?? "unknown").toLowerCase() as Name;
  }

  numbersOf(names: Name | readonly Name[] = []): number[] {
    return [names].flat().map((name) => this.#values[(name as Name).toUpperCase()] as number);
  }
}
