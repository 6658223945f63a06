import { quote, ReachError } from "@agent-reach/protocol";
import { Composer, type CST, Lexer, LineCounter, Parser, type YAMLError } from "yaml";
import { type Allowance, maxSymbols } from "./allowance.ts";
import type { Position, Report } from "./problems.ts";
import { noTags, notAComment, TreeBuilder, tooDeep, type Value } from "./tree.ts";

export interface SourceFile {
  name: string;
  text: string;
}

/** YAML 1.2 whatever a file says, so that `no` and `1:30` are text. The tree finds repeated keys in linear time. */
const dialect = { schema: "core", merge: false, resolveKnownTags: false, uniqueKeys: false };

/** A file's documents, less the empty ones. JSON is read as the YAML that it is, and a list holds several. */
export function* parseFile(
  { name: file, text: saved }: SourceFile,
  allowance: Allowance,
  report: Report,
): Generator<Value> {
  if (saved.includes("\0")) {
    report({ file, line: 1, column: 1 }, "the file holds NUL characters, as UTF-16 does; save it as UTF-8");
    return;
  }
  // Files that were joined with `cat` have a byte-order mark at the start of each.
  const text = saved.replace(/\r\n?/g, "\n").replace(/(^|\n)\uFEFF+/g, "$1");
  const lineCounter = new LineCounter();
  const locate = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(Math.max(offset, 0));
    return { file, line, column: col };
  };
  const documents = new Composer(dialect).compose(tokensOf(file, text, lineCounter, allowance), true, text.length);
  for (const { contents, errors, warnings } of documents) {
    // After its first mistake in a document, a parser's complaints are guesses.
    const [mistake] = [...errors, ...warnings].sort((a, b) => a.pos[0] - b.pos[0]);
    if (mistake) report(locate(mistake.pos[0]), explain(mistake, text));
    const root = mistake || !contents ? undefined : new TreeBuilder(locate, allowance, report).build(contents);
    if (root && root.type !== "null") yield* root.type === "list" ? root.items : [root];
  }
}

/** Well past the depth that a tree may have, whose own check names the place better. */
const maxOpenNodes = 1000;

/** As `Parser.parse`, but it stops at a limit, and at text that can belong to no document. */
function* tokensOf(file: string, text: string, lines: LineCounter, allowance: Allowance): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const symbol of new Lexer().lex(text)) {
    if (--allowance.symbols < 0) {
      const count = `${maxSymbols} words, marks and line ends`;
      throw new ReachError("TOO_LARGE", `with ${quote(file)} the files pass ${count}; apply less at a time`);
    }
    for (const token of parser.next(symbol)) {
      yield token;
      if (token.type === "error") return;
    }
    if (parser.stack.length > maxOpenNodes) {
      yield { type: "error", offset: parser.offset, message: tooDeep, source: "" };
      return;
    }
  }
  yield* parser.end();
}

const unquotedExpression = `YAML misreads "\${{" inside { } or [ ], and a ": " within it; put the whole value in quotes`;

function explain({ code, message, pos: [offset] }: YAMLError, text: string): string {
  const line = text.slice(text.lastIndexOf("\n", offset - 1) + 1).split("\n", 1)[0] as string;
  if (code === "TAB_AS_INDENT") return "this line is indented with a tab, which YAML forbids; indent with spaces";
  if (code === "RESOURCE_EXHAUSTION" || message === tooDeep) return tooDeep;
  if (line.startsWith("```")) return "this line is a Markdown fence; remove it, and its partner";
  if (/^[^"']*\$\{\{/.test(line.replace(/"[^"]*"|'[^']*'/g, ""))) return unquotedExpression;
  if (code === "TAG_RESOLVE_FAILED") return noTags;
  if (/\bcron: +[*@]/i.test(line)) return 'YAML misreads a value that begins with "*" or "@"; put it in quotes';
  if (message.startsWith("Unexpected scalar")) {
    return `text goes on after its closing quote; put the whole value in "...", and use '...' within it`;
  }
  if (code === "UNEXPECTED_TOKEN" && text[offset] === "{") {
    return 'a second document begins here; put several in a list, or a line of "---" between them';
  }
  if (/^\s*\/[/*]/.test(line)) return notAComment;
  if (/^\s*\w+:[^\s:]/.test(line)) return 'a space is missing after ":"';
  if (code === "BLOCK_AS_IMPLICIT_KEY") {
    return 'this value runs on into a field; check the next line\'s indentation, or put text that holds ": " in quotes';
  }
  if (code === "MULTILINE_IMPLICIT_KEY" || message.startsWith("Implicit map keys")) {
    return `${quote(line.trim())} is not a field; write a name, ":", a plain space and a value, or "---" alone`;
  }
  return `this is not valid YAML or JSON: ${message.slice(0, 200)}`;
}
