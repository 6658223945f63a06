import { quote } from "@agent-reach/protocol";
import { type Members, membersOf, textOf } from "../document/data.ts";
import { isListOfMappings, type Shape, shapeOf } from "../schemas/shape.ts";
import { Unsupported } from "../unsupported.ts";
import { jsonAmong, type Media, mediaOf } from "./media.ts";
import { type Style, styleOf } from "./styles.ts";

export interface Body {
  schema: unknown;
  encoding: "json" | "form" | "multipart" | "text";
  /** Undefined where the encoding implies it. */
  contentType?: string;
  styles?: [field: string, style: Style][];
}

/** The best that the bridge can send of the forms that a request body may take. */
export function bodyOf(root: Members, content: unknown): Body {
  const media = mediaOf(content);
  const shape = ({ fields }: Media): Shape => shapeOf(root, fields.schema);
  const ofType = (wanted: string): Media | undefined => media.find(({ type }) => type === wanted);
  const open = ofType("*/*") ?? ofType("application/*");

  const json = jsonAmong(media) ?? (open && !shape(open).isBinary ? open : undefined);
  if (json) {
    const contentType = json === open || json.declared === "application/json" ? undefined : json.declared;
    return { schema: json.fields.schema ?? {}, encoding: "json", contentType };
  }

  const form = ofType("application/x-www-form-urlencoded") ?? ofType("multipart/form-data");
  if (form) {
    const { mayBeMapping, properties } = shape(form);
    const given = membersOf(form.fields.schema);
    if (!mayBeMapping && Object.keys(given).length > 0)
      throw new Unsupported("its body is a form with no named fields");
    const schema = mayBeMapping ? given : { type: "object" };
    if (form.type === "multipart/form-data") return { schema, encoding: "multipart" };
    const encodings = new Map(Object.entries(membersOf(form.fields.encoding)));
    const styles = [...properties].map(([name, property]): [string, Style] => [
      name,
      formStyleOf(root, name, membersOf(encodings.get(name)), shapeOf(root, property)),
    ]);
    return { schema, encoding: "form", styles };
  }

  const raw = media.find(
    (each) =>
      (each === open || !/^multipart\/|\*/.test(each.type)) && !shape(each).mayBeMapping && !shape(each).mayBeList,
  );
  if (raw) {
    const contentType = raw === open ? "application/octet-stream" : raw.declared;
    return { schema: raw.fields.schema ?? { type: "string" }, encoding: "text", contentType };
  }
  const types = media.slice(0, 3).map(({ type }) => quote(type));
  throw new Unsupported(`its body is ${types.join(" or ")}, which the bridge cannot build from JSON`);
}

/** With no word on its style, what holds a mapping is JSON. */
function formStyleOf(root: Members, name: string, encoding: Members, shape: Shape): Style {
  if ("style" in encoding || "explode" in encoding) return styleOf(`its form field ${quote(name)}`, encoding, shape);
  const isJson =
    shape.mayBeMapping || isListOfMappings(root, shape) || /json/i.test(textOf(encoding.contentType) ?? "");
  return isJson ? "json" : "repeat";
}
