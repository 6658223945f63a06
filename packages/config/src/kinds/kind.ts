import type { MappingField } from "../fields/mapping.ts";

/** One kind of document. Its module is all that knows its fields; `all.ts` lists it. */
export interface Kind<Spec = unknown> {
  kind: string;
  description: string;
  fields: MappingField<Spec>;
  /** The field that tells documents of this kind apart. */
  namedBy: string;
  /** The parts of its JSON Schema that refer to themselves, by their names under `#/definitions`. */
  definitions?: Record<string, unknown>;
  /** A document with mistakes is asked too, so `spec` may lack any field. */
  references?(spec: Partial<Spec>): Reference[];
}

/** A name in one document for something outside it. `path` leads to the field that holds it. */
export type Reference = { name: string; path: readonly string[] } & (
  | { to: "document"; kind: string }
  /** It need not be registered yet. Those to which a document `hands` its work on must not lead back to it. */
  | { to: "capability"; hands?: boolean }
);
