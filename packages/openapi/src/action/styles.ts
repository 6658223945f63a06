import { quote } from "@agent-reach/protocol";
import { isTrue, type Members, textOf } from "../document/data.ts";
import type { Shape } from "../schemas/shape.ts";
import { Unsupported } from "../unsupported.ts";

/** Of an action's `styles`. */
export type Style = "repeat" | "comma" | "space" | "pipe" | "deep" | "json";

/** For a value in a query or a form, from the `style` and `explode` of its parameter or its encoding. */
export function styleOf(what: string, { style: given, explode }: Members, { mayBeList, mayBeMapping }: Shape): Style {
  const style = textOf(given) ?? "form";
  if (style === "deepObject") return "deep";
  if (isTrue(explode ?? style === "form") || !(mayBeList || mayBeMapping)) return "repeat";
  if (style === "form" || style === "simple") return "comma";
  if (style === "spaceDelimited") return "space";
  if (style === "pipeDelimited") return "pipe";
  throw lacking(what, style);
}

export const lacking = (what: string, style: string, exploded = false): Unsupported =>
  new Unsupported(
    `${what} has the style ${quote(style)}${exploded ? ", exploded" : ""}, which the bridge cannot write`,
  );
