import { type ReactNode, useEffect, useRef } from "react";
import { hrefWith, usePlace } from "../shell/place.ts";
import { Field, valuesOf } from "./fields.tsx";

export interface Filter {
  /** In the view's address. */
  name: string;
  label: string;
  example?: string;
  choices?: readonly string[];
}

/** The address is what counts, so that a filtered list can be linked to and gone back to. */
export function Filters({ filters }: { filters: Filter[] }): ReactNode {
  const { query } = usePlace();
  const form = useRef<HTMLFormElement>(null);
  const current = JSON.stringify(filters.map(({ name }) => [name, query[name] ?? ""]));
  useEffect(() => {
    for (const [name, value] of JSON.parse(current) as [string, string][]) {
      (form.current?.elements.namedItem(name) as HTMLInputElement).value = value;
    }
  }, [current]);
  const cleared = Object.fromEntries([...filters, { name: "page" }].map(({ name }) => [name, undefined]));
  return (
    <search>
      <form
        ref={form}
        className="filters"
        onSubmit={(event) => location.assign(hrefWith({ ...cleared, ...valuesOf(event) }))}
      >
        {filters.map(({ name, label, example, choices }) => (
          <Field key={name} label={label}>
            {(field) =>
              choices ? (
                <select {...field} name={name} onChange={({ target }) => target.form?.requestSubmit()}>
                  <option value="">Any</option>
                  {choices.map((choice) => (
                    <option key={choice} value={choice}>
                      {choice.replaceAll("_", " ")}
                    </option>
                  ))}
                </select>
              ) : (
                <input
                  {...field}
                  name={name}
                  placeholder={example && `e.g. ${example}`}
                  spellCheck={false}
                  autoCapitalize="none"
                />
              )
            }
          </Field>
        ))}
        <div className="buttons">
          <button type="submit">Search</button>
          {filters.some(({ name }) => query[name]) && <a href={hrefWith(cleared)}>Clear</a>}
        </div>
      </form>
    </search>
  );
}
