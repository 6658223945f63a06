import { type ReactNode, useState } from "react";
import { useViewer } from "../mesh/rights.ts";
import { session, signOut, switchTo } from "../mesh/session.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Field, valuesOf } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { chooseTheme, chosenTheme, themes } from "./theme.ts";

export function Account(): ReactNode {
  const { identity, namespace } = useViewer();
  const [open, setOpen] = useState(false);
  const [theme, setTheme] = useState(chosenTheme);
  return (
    <div className="account">
      <fieldset className="segments">
        <legend className="unseen">Theme</legend>
        {themes.map((one) => (
          <button
            key={one}
            type="button"
            aria-label={`${one} theme`}
            title={`Use the ${one} theme`}
            aria-pressed={one === theme}
            onClick={() => {
              chooseTheme(one);
              setTheme(one);
            }}
          >
            <Icon name={one} />
          </button>
        ))}
      </fieldset>
      <button type="button" className="who" title="Change the namespace, or who you are" onClick={() => setOpen(true)}>
        <Icon name="person" />
        <span>
          <b>{identity}</b> <small>in {namespace}</small>
        </span>
      </button>
      {open && <AccountDialog onClose={() => setOpen(false)} />}
    </div>
  );
}

function AccountDialog({ onClose }: { onClose(): void }): ReactNode {
  const { identity, namespace, tokenId, rights } = useViewer();
  const held = Object.entries(rights ?? {}).flatMap(([right, patterns = []]) =>
    patterns.map((one) => `${right} ${one}`),
  );
  return (
    <Dialog title="Namespace and identity" onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          const given = valuesOf(event);
          switchTo({ namespace: given.namespace || undefined, identity: given.identity ?? session.identity });
        }}
      >
        <Field label="Namespace" hint={rights && "Only the admin token holds in every namespace."}>
          {(field) => <input {...field} name="namespace" defaultValue={namespace} />}
        </Field>
        {rights ? (
          <p>
            You are <b>{identity}</b>, by the token <code>{tokenId}</code>. Its rights: {held.join(", ") || "none"}.
          </p>
        ) : (
          <Field
            label="Identity"
            hint="Authentication is off, so you act, and answer questions, under any name you give."
          >
            {(field) => <input {...field} name="identity" defaultValue={identity} />}
          </Field>
        )}
        <div className="buttons">
          <button type="submit" className="primary">
            Switch
          </button>
          <button type="button" onClick={onClose}>
            Close
          </button>
          {session.token && (
            <button type="button" onClick={signOut}>
              Sign out
            </button>
          )}
        </div>
      </form>
    </Dialog>
  );
}
