// For packages that offer capabilities as tools in a protocol of their own.
export { unknownTool } from "./list.ts";
export { spelledCapability, toolName } from "./name.ts";
export { inputFrom, type Signature, signatureOf } from "./signature.ts";
export type { ObjectSchema } from "./tools.ts";
export { wrapSchema } from "./wrapping.ts";
