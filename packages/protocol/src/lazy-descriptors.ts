// The generated code imports this in place of "@bufbuild/protobuf/codegenv2" (see buf.gen.yaml). Decoding every file's
// descriptor as it is imported would be a fifth of a client's start, and most programs use a few, so each waits for its
// first use.
import type { DescFile, Message } from "@bufbuild/protobuf";
import type { GenEnum, GenMessage, GenService, GenServiceMethods } from "@bufbuild/protobuf/codegenv2";
import * as eager from "@bufbuild/protobuf/codegenv2";

export type { GenEnum, GenFile, GenMessage, GenService } from "@bufbuild/protobuf/codegenv2";

/** The library's own descriptor for each stand-in. */
const originals = new WeakMap<object, () => object>();
const originalOf = <T extends object>(descriptor: T): T => (originals.get(descriptor)?.() ?? descriptor) as T;

/** The prototype of those that have not been read. The first read makes one a plain copy, so later ones cost nothing. */
const unread = new Proxy(
  {},
  {
    get(_, key, standIn) {
      const original = originalOf(standIn);
      Object.setPrototypeOf(standIn, Object.getPrototypeOf(original));
      return Object.defineProperties(standIn, Object.getOwnPropertyDescriptors(original))[key];
    },
  },
);

function standInFor<T extends object>(decode: (standIn: T) => T): T {
  const standIn: T = Object.create(unread);
  let original: T | undefined;
  originals.set(standIn, () => (original ??= decode(standIn)));
  return standIn;
}

export function fileDesc(base64: string, imports?: DescFile[]): DescFile {
  return standInFor(() => eager.fileDesc(base64, imports?.map(originalOf)));
}

/** A method's `input` or a field's `message` is the original, so compare messages by `typeName`. */
export function messageDesc<T extends Message>(file: DescFile, path: number, ...paths: number[]): GenMessage<T> {
  return standInFor(() => eager.messageDesc<T>(file, path, ...paths));
}

export function enumDesc<T extends number>(file: DescFile, path: number, ...paths: number[]): GenEnum<T> {
  return standInFor(() => eager.enumDesc<T>(file, path, ...paths));
}

export function serviceDesc<T extends GenServiceMethods>(file: DescFile, path: number): GenService<T> {
  return standInFor((standIn) => {
    const service = eager.serviceDesc<T>(file, path);
    // A method's route is found by its parent.
    for (const method of service.methods) Object.assign(method, { parent: standIn });
    return service;
  });
}
