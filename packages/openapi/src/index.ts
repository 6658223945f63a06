export { maxDocumentBytes } from "./document/read.ts";
export { type Imported, importActions, listOperations, type Outcome } from "./import.ts";
export type { ImportOptions } from "./options.ts";
