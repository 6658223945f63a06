version: v2
clean: true
plugins:
  - local: protoc-gen-es
    out: packages/protocol/src/gen
    opt: [target=ts, import_extension=ts, "rewrite_imports=@bufbuild/protobuf/codegenv2:#lazy-descriptors"]
  - local: [node, scripts/generate-frame-codecs.mjs]
    out: packages/protocol/src/gen
    strategy: all
