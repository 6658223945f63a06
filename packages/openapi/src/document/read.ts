import { fullAllowance, isMap, parseFile, type SourceFile, type Value } from "@agent-reach/config";
import { fromJson } from "@agent-reach/config/expressions";
import { checkJson, hasReason, quote, ReachError } from "@agent-reach/protocol";
import { type Members, textOf } from "./data.ts";

export const maxDocumentBytes = 64 * 1024 * 1024;
/** YAML takes about fifty times its size in memory to read, which is several times what JSON takes. */
const maxYamlBytes = 16 * 1024 * 1024;

/** Throws unless the file is one OpenAPI 3.0 or 3.1 document. */
export function readDocument(file: SourceFile): Members {
  const refuse = (problem: string): never => {
    throw new ReachError("INVALID_ARGUMENT", `${quote(file.name)} ${problem}`);
  };
  if (/^\s*</.test(file.text)) refuse("is HTML or XML; give the OpenAPI document itself, as YAML or JSON");
  const documents = documentsIn(file);
  const [root] = documents;
  if (documents.length === 0) refuse("is empty; give an OpenAPI 3.0 or 3.1 document");
  const problem = whyNotOpenApi(isMap(root) ? root : {});
  if (problem) refuse(problem);
  if (documents.length > 1) refuse(`holds ${documents.length} documents; import one at a time`);
  return root as Members;
}

function whyNotOpenApi(root: Members): string | undefined {
  const version = textOf(root.openapi)?.trim();
  if (version !== undefined) {
    return /^3(\.[01](\.|$)|$)/.test(version) ? undefined : `is OpenAPI ${quote(version)}; give version 3.0 or 3.1`;
  }
  const convert = "convert it to OpenAPI 3 first";
  if (root.swagger !== undefined) return `is Swagger 2; ${convert}, as with "npx swagger2openapi"`;
  if (root.asyncapi !== undefined) return "is AsyncAPI, which describes messages; give an OpenAPI 3.0 or 3.1 document";
  if (Array.isArray(root.item) && root.info !== undefined) return `is a Postman collection; ${convert}`;
  if (typeof root.kind === "string") return 'has a "kind" and no "openapi"; if it is configuration, use "reach apply"';
  return 'is not an OpenAPI document: it has no "openapi" field at its top, such as "openapi: 3.1.0"';
}

function documentsIn(file: SourceFile): unknown[] {
  try {
    checkJson(file.name, file.text, maxDocumentBytes, "INVALID_ARGUMENT");
    return [fromJson(file.text)];
  } catch (error) {
    if (hasReason(error, "TOO_LARGE")) throw error;
    // It is YAML, or JSON with a mistake, whose line the reader of YAML can name.
    return yamlDocumentsIn(file);
  }
}

function yamlDocumentsIn(file: SourceFile): unknown[] {
  if (Buffer.byteLength(file.text) > maxYamlBytes) {
    const problem = `is not JSON, and YAML is read up to ${maxYamlBytes} bytes; give the document as valid JSON`;
    throw new ReachError("TOO_LARGE", `${quote(file.name)} ${problem}`);
  }
  const allowance = { ...fullAllowance(), symbols: Number.POSITIVE_INFINITY };
  const documents = parseFile(file, allowance, ({ line, column }, message) => {
    throw new ReachError("INVALID_ARGUMENT", `${file.name}:${line}:${column}: ${message}`);
  });
  return Array.from(documents, dataOf);
}

function dataOf(value: Value): unknown {
  switch (value.type) {
    case "mapping":
      return Object.fromEntries([...value.entries].map(([key, entry]) => [key, dataOf(entry.value)]));
    case "list":
      return value.items.map(dataOf);
    case "string":
      return value.text;
    case "boolean":
      return value.text.toLowerCase() === "true";
    case "null":
      return null;
    case "number":
      try {
        return fromJson(value.text);
      } catch {
        // Such as 007, which keeps its zeros as text and is read as a number wherever one is needed.
        return value.text;
      }
  }
}
