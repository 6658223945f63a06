// Text that was most likely meant as an expression. It is a mistake only where its variable is in scope.
import { quote } from "@agent-reach/protocol";
import { marked, opening } from "../expressions/template.ts";
import type { Position } from "../source/problems.ts";
import { fixedFields, suspected, type Use } from "./uses.ts";

/** A variable, its first field, and what follows that with no gap. */
const pathPattern = /^([a-z]+)(?:\.\??([\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]*)|(?=\[))([.[(][^\s/*]*)?/u;
/** The marks of shells, JavaScript and template languages. */
const foreignMarks = /(?:\$\{|\{\{)([^{}]{1,200})\}\}?/g;

/** Of files and hosts. Those that are likelier to be fields, such as `text`, `data` and `key`, are left out. */
const endings = new Set(
  `txt md rst tex rtf pdf doc docx odt epub ppt pptx xls xlsx ods csv tsv json jsonl ndjson geojson yaml yml toml xml
  ini cfg conf env log out tmp bak dat bin db sql sqlite parquet avro arrow orc pb proto pkl npy npz h5 pt onnx ipynb
  html htm css scss js mjs cjs jsx ts tsx vue py rb go rs java kt swift php c h cc cpp cs sh bat ps1 wasm exe jar
  diff patch png jpg jpeg gif svg webp avif heic bmp tif tiff ico psd eps mp3 wav flac ogg opus aac m4a pcm
  mp4 mov avi mkv webm m3u8 srt vtt zip tar gz tgz bz2 xz zst 7z rar eml ics pem crt com org net io`.split(/\s+/),
);

const errorFields = ["reason", "message", "code", "details", "taskId"];

/** The variable that `text` begins with, if what follows could be its field. */
function variableOf([, variable = "", field]: RegExpExecArray): string | undefined {
  // These are numbers.
  if (variable === "index" || variable === "round") return undefined;
  const fields = variable === "error" ? errorFields : fixedFields.get(variable);
  return !fields || fields.includes(field ?? "") ? variable : undefined;
}

function wholeVariableOf(text: string): string | undefined {
  const path = pathPattern.exec(text);
  if (path?.[0] !== text || endings.has(text.slice(text.lastIndexOf(".") + 1).toLowerCase())) return undefined;
  const [, variable, field = "", rest] = path;
  const isLikely = variable === "steps" || variable === "previous" ? rest !== undefined : !/^\p{N}/u.test(field);
  return isLikely ? variableOf(path) : undefined;
}

/** `text` has no expression. `isWhole` says whether it is all of its string. */
export function unmarkedIn(text: string, isWhole: boolean, at: Position): Use[] {
  const found = new Map<string, Use>();
  const note = (variable: string | undefined, written: string, meant: string): void => {
    if (variable === undefined || found.has(variable)) return;
    const asText = /['\\\n]/.test(written) ? JSON.stringify(written) : `'${written}'`;
    const advice =
      written.length > 100
        ? `put it in "${opening} }}", and there in quotes if it is meant as text`
        : `write ${marked(meant)} for its value, or ${marked(asText)} for the text itself`;
    const mistake = `${quote(written)} looks like an expression, and would be taken as text; ${advice}`;
    found.set(variable, suspected([variable], at, mistake));
  };
  const trimmed = text.trim();
  if (isWhole) note(wholeVariableOf(trimmed), trimmed, trimmed);
  for (const [written, inner = ""] of text.matchAll(foreignMarks)) {
    const meant = inner.trim();
    const path = pathPattern.exec(meant);
    if (path) note(variableOf(path), written, meant);
    // Within other text, a plain word may well be a variable of a script or a prompt.
    else if (isWhole && written === trimmed && /^[a-z]+$/.test(meant)) note(meant, written, meant);
  }
  return [...found.values()];
}
