import { type ReactNode, type SyntheticEvent, useId } from "react";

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
