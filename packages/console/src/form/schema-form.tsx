import { type ReactNode, type SyntheticEvent, useState } from "react";
import { readAgain } from "../mesh/reading.ts";
import type { Lack } from "../mesh/rights.ts";
import { Field } from "../parts/fields.tsx";
import { sentence } from "../parts/format.ts";
import { Note } from "../parts/note.tsx";
import { once } from "../parts/once.ts";
import { type FormField, formOf, jsonOf } from "./fields.ts";

interface SchemaFormProps {
  /** What the whole value is called, and what its button says. */
  noun: string;
  verb: string;
  schema: unknown;
  example?: unknown;
  lack: Lack;
  send(json: string): Promise<void>;
}

/** The schema counts as it was at first, so nothing that is being typed is lost to a change of it. */
export function SchemaForm({ noun, verb, schema, example, lack, send }: SchemaFormProps): ReactNode {
  const [fromSchema] = useState(() => formOf(schema, example));
  const [raw, setRaw] = useState<FormField>();
  const [problem, setProblem] = useState<string>();
  const [busy, setBusy] = useState(false);

  function read(form: HTMLFormElement): string {
    const data = new FormData(form);
    return jsonOf(raw ?? fromSchema, (id) => String(data.get(id) ?? ""));
  }

  async function submit(event: SyntheticEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (busy || lack) return;
    setBusy(true);
    setProblem(undefined);
    try {
      await send(read(event.currentTarget));
      readAgain();
    } catch (error) {
      setProblem((error as Error).message);
    }
    setBusy(false);
  }

  function toggle(form: HTMLFormElement): void {
    if (raw) {
      setRaw(undefined);
      return;
    }
    let initial = "";
    try {
      initial = read(form);
    } catch {
      // A form that is half filled in has no JSON yet, and keeps what it has.
    }
    setRaw({ id: "raw", key: undefined, description: undefined, required: true, kind: "json", initial });
  }

  return (
    <form className="stack" onSubmit={(event) => void submit(event)} {...once}>
      <div hidden={!!raw}>
        <Control field={fromSchema} noun={noun} />
      </div>
      {raw && <Control field={raw} noun={noun} />}
      {problem && (
        <Note tone="bad" title="It was not accepted" urgent>
          {sentence(problem)}
        </Note>
      )}
      <div className="buttons">
        <button type="submit" className="primary" aria-disabled={busy || !!lack}>
          {verb}
        </button>
        {fromSchema.kind !== "json" && (
          <button type="button" onClick={({ currentTarget }) => toggle(currentTarget.form as HTMLFormElement)}>
            {raw ? "Back to the form" : "Edit as JSON"}
          </button>
        )}
        {lack && (
          <small>
            It takes a token made with <code>{lack}</code>
          </small>
        )}
      </div>
    </form>
  );
}

function Control({ field, noun }: { field: FormField; noun: string }): ReactNode {
  const { id: name, key, description, required } = field;
  const remark = [field.kind === "json" && "JSON", !required && "optional"].filter(Boolean).join(", ");
  const label = (
    <>
      <bdi>{key ?? noun}</bdi> {remark && <small>{remark}</small>}
    </>
  );
  if (field.kind === "object") {
    const controls = field.fields.map((own) => <Control key={own.id} field={own} noun={noun} />);
    if (key === undefined) return <div className="stack">{controls}</div>;
    return (
      <fieldset className="stack group">
        <legend>{label}</legend>
        {description && <small>{description}</small>}
        {controls}
      </fieldset>
    );
  }
  return (
    <Field label={label} hint={description}>
      {(props) => {
        const shared = { ...props, name, defaultValue: field.initial };
        if (field.kind === "number") return <input {...shared} inputMode="decimal" autoComplete="off" />;
        if (field.kind !== "choice") return <textarea {...shared} className={field.kind} spellCheck={false} />;
        return (
          <select {...shared}>
            <option value="">{required ? "Choose…" : "Leave out"}</option>
            {field.choices.map((choice) => (
              <option key={choice} value={choice}>
                {choice.startsWith('"') ? JSON.parse(choice) : choice}
              </option>
            ))}
          </select>
        );
      }}
    </Field>
  );
}
