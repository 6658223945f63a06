import type { ReactNode } from "react";
import { type Reading, reasonOf } from "../mesh/reading.ts";
import { session, signIn, switchTo } from "../mesh/session.ts";
import { Field, valuesOf } from "../parts/fields.tsx";
import { sentence } from "../parts/format.ts";
import { Loaded } from "../parts/loaded.tsx";
import { Note } from "../parts/note.tsx";
import { Brand } from "./brand.tsx";

/** What stands in for the console until the mesh has said who this is. */
export function Entrance({ whoami }: { whoami: Reading<unknown> }): ReactNode {
  const reason = reasonOf(whoami.error);
  const needsToken = reason === "UNAUTHENTICATED";
  return (
    <main className="entrance">
      <div className="panel stack">
        <Brand />
        <h1>{needsToken ? "Sign in" : "Connecting"}</h1>
        {needsToken ? <SignIn refusal={whoami.error?.message ?? ""} /> : <Loaded read={whoami}>{() => null}</Loaded>}
        {(reason === "PERMISSION_DENIED" || reason === "INVALID_ARGUMENT") && (
          <button type="button" onClick={() => switchTo({ namespace: undefined, identity: "" })}>
            Go to your own namespace
          </button>
        )}
      </div>
    </main>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}

function SignIn({ refusal }: { refusal: string }): ReactNode {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        const { token = "", remember } = valuesOf(event);
        signIn(token, remember !== undefined);
      }}
    >
      {session.token && (
        <Note tone="bad" title="That token was refused" urgent>
          {sentence(refusal)}
        </Note>
      )}
      <Field
        label="Token"
        hint={
          <>
            The console shows and does what its rights allow. To make one that reads everything, run{" "}
            <code>reach token create NAME --read '*'</code>
          </>
        }
      >
        {(field) => (
          <input
            {...field}
            ref={focus}
            name="token"
            type="password"
            required
            pattern="\s*[!-~]+\s*"
            title="The token alone"
          />
        )}
      </Field>
      <label className="check">
        <input type="checkbox" name="remember" /> Keep it in this browser after the tab closes
      </label>
      <button type="submit" className="primary">
        Sign in
      </button>
    </form>
  );
}
