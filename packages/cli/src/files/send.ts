import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { quote, ReachError } from "@agent-reach/protocol";
import { JsonText, pointerTo } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { readBytes, readJson, readString } from "../input/read-json.ts";

export interface FileFlags {
  text?: boolean;
  file?: string;
  mediaType?: string;
  field?: string;
}

const otherForms = "; for plain text add --text, and for any other file use --file PATH";
const mediaTypePattern = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+( *;[ -~]*)?$/;

export function addFileFlags(command: Command): Command {
  return command
    .option("--text", "take the argument, @file or stdin as a string of plain text, not as JSON")
    .option("--file <path>", "send this file, as it is, in place of the JSON; - for stdin")
    .option("--media-type <type>", "the file's, such as image/png (default: application/octet-stream)")
    .option("--field <name>", "send the file as this member of the JSON, which must then be an object");
}

/** The value that an argument and the flags give together. `what` names it in errors. */
export async function readValue(
  what: string,
  argument: string | undefined,
  flags: FileFlags,
): Promise<JsonText | string> {
  const { file: path, field, mediaType: type = "application/octet-stream" } = flags;
  if (path === undefined) {
    if (field !== undefined || flags.mediaType !== undefined) throw invalid("--field and --media-type need a --file");
    if (!flags.text) return new JsonText(await readJson(what, argument ?? "null", otherForms));
    if (argument === undefined) throw invalid(`--text needs ${what}; give the text, @file, or - for stdin`);
    return readString(what, argument);
  }
  if (flags.text) throw invalid("--text and --file cannot go together; to send a file's text, use --text @FILE alone");
  if (!mediaTypePattern.test(type)) throw invalid(`${quote(type)} is not a media type; give one such as image/png`);
  if (path === "-" && argument === "-")
    throw invalid("the JSON and the file cannot both be on stdin; name one by its path");
  if (field === undefined && argument !== undefined) {
    throw invalid(`${what} is given both as JSON and as --file; name the file's member of the JSON with --field`);
  }
  const json = field === undefined ? "null" : withMember(what, await readJson(what, argument ?? "{}"), field);
  const value =
    path === "-"
      ? new Blob([await readBytes("the file on stdin", process.stdin)], { type })
      : new File([await readBytes(`the file ${JSON.stringify(path)}`, createReadStream(path))], basename(path), {
          type,
        });
  return new JsonText(json, [{ pointer: field === undefined ? "" : pointerTo("", field), value }]);
}

function withMember(what: string, json: string, field: string): string {
  if (!json.startsWith("{")) throw invalid(`with --field, ${what} must be a JSON object, and it is ${quote(json)}`);
  const members = Object.keys(JSON.parse(json));
  if (members.includes(field)) throw invalid(`${what} already has a member ${quote(field)}; leave that to --field`);
  return `${json.slice(0, -1)}${members.length > 0 ? "," : ""}${JSON.stringify(field)}:null}`;
}

function invalid(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}
