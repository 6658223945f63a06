// CEL takes only ASCII letters and digits after a dot. People write other names there too, and can mean only one thing.
const skipped = /\/\/.*|("""|'''|"|')(?:\\[\s\S]|[^\\])*?(?:\1|$)/u;
/** A step itself is never subtracted from, so a hyphen after its name is part of that. */
const stepName = /(?<=(?<![\w.])(?:steps|previous))\.\??[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]*/u;
const fieldName = /\.\??[\p{L}_][\p{L}\p{M}\p{N}_]*/u;
const token = new RegExp(`${skipped.source}|${stepName.source}|${fieldName.source}`, "gu");

/** `steps.find-order` as `steps["find-order"]`, and `input.größe` as `input["größe"]`. */
export function withNamesInBrackets(source: string): string {
  return source.replace(token, (text) => {
    if (!text.startsWith(".") || /^\.\??[a-z_]\w*$/i.test(text)) return text;
    return text.startsWith(".?") ? `[?"${text.slice(2)}"]` : `["${text.slice(1)}"]`;
  });
}
