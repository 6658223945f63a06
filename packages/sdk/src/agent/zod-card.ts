// Routers check a card's JSON Schema before the agent's Zod schema sees the input, so it must never be the stricter.

interface ZodDefinition {
  type: string;
  coerce?: boolean;
  in?: ZodNode;
  checks?: ZodNode[];
  check?: string;
  pattern?: RegExp;
}

interface ZodNode {
  _zod: { def: ZodDefinition };
}

const annotations: ReadonlySet<string> = new Set([
  "$schema",
  "$defs",
  "title",
  "description",
  "default",
  "examples",
  "writeOnly",
  "x-sensitive",
]);
const textRules = ["pattern", "allOf", "format", "minLength", "maxLength"];

/** Zod's `override` hook: it removes the rules that would refuse a value which Zod accepts. */
export function loosen({ zodSchema, jsonSchema }: { zodSchema: ZodNode; jsonSchema: Record<string, unknown> }): void {
  const { def } = zodSchema._zod;
  // It checks nothing, but has the audit log hide the field.
  if (jsonSchema.format === "password") jsonSchema["x-sensitive"] = true;
  const checks = [def, ...(def.checks ?? []).map((check) => check._zod.def)];
  if (def.coerce || def.type === "catch" || def.in?._zod.def.type === "transform") {
    for (const keyword of Object.keys(jsonSchema)) if (!annotations.has(keyword)) delete jsonSchema[keyword];
  } else if (def.type === "string" && checks.some(({ check, pattern }) => check === "overwrite" || differs(pattern))) {
    for (const keyword of textRules) delete jsonSchema[keyword];
  } else if (jsonSchema.format === "uri") {
    // A URL may hold any script, and a URI only ASCII.
    delete jsonSchema.format;
  }
}

/** JSON Schema's patterns have no flags, and are read in Unicode mode. */
function differs(pattern: RegExp | undefined): boolean {
  if (!pattern) return false;
  try {
    new RegExp(pattern.source, "u");
    return /[imsv]/.test(pattern.flags);
  } catch {
    return true;
  }
}
