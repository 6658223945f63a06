// Payloads pass through a sitting as text, so that no digit of them changes on a verbatim mesh.
import { pointerTo } from "../values/attachments.ts";
import { JsonText, serialize } from "../values/json.ts";

export type { JsonText };

export function frozen(what: string, value: unknown): JsonText {
  const json = serialize(what, value, "INVALID_INPUT");
  return typeof json === "string" ? new JsonText(json) : json;
}

export function plain(value: unknown): unknown {
  return value instanceof JsonText ? JSON.parse(value.text) : value;
}

/** An object of which some members are text already. Those that are undefined are left out. */
export function joined(members: Record<string, unknown>): JsonText {
  const written = Object.entries(members)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ({ name, json: frozen(`the ${name}`, value) }));
  return new JsonText(
    `{${written.map(({ name, json }) => `${JSON.stringify(name)}:${json.text}`).join(",")}}`,
    written.flatMap(({ name, json }) =>
      json.attachments.map(({ pointer, value }) => ({ pointer: pointerTo("", name) + pointer, value })),
    ),
  );
}
