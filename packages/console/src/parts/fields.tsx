import { type ReactNode, type SyntheticEvent, useEffect, useId, useRef } from "react";
import { hrefWith, usePlace } from "../shell/place.ts";

interface FieldProps {
  label: ReactNode;
  hint?: ReactNode;
  children(field: { id: string; "aria-describedby": string | undefined }): ReactNode;
}

export function Field({ label, hint, children }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** Takes a form's submit over, and gives its fields without the spaces that pasting brings. */
export function valuesOf(event: SyntheticEvent<HTMLFormElement>): Record<string, string | undefined> {
  event.preventDefault();
  return Object.fromEntries(
    [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]),
  );
}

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

interface ChoiceProps {
  label: string;
  /** In the view's address. */
  name: string;
  current: string;
  choices: Record<string, string>;
}

/** One of a few ways to show the same view. */
export function Segments({ label, name, current, choices }: ChoiceProps): ReactNode {
  return (
    <nav className="segments" aria-label={label}>
      {Object.entries(choices).map(([value, title]) => (
        <a key={value} href={hrefWith({ [name]: value })} aria-current={value === current ? "true" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

/** Goes to whatever has the id that is pasted in. */
export function Opener({ label, hrefOf }: { label: string; hrefOf(id: string): string }): ReactNode {
  return (
    <form className="opener" onSubmit={(event) => location.assign(hrefOf(valuesOf(event).id ?? ""))}>
      <input name="id" aria-label={label} placeholder={label} required spellCheck={false} autoComplete="off" />
      <button type="submit">Open</button>
    </form>
  );
}
