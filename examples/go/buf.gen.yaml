# In this folder: npx buf generate. Outside a clone, the directory is node_modules/agent-reach/proto.
version: v2
clean: true
inputs:
  - directory: ../../proto
    # Not google/rpc or grpc/health: gRPC for Go has its own, and would refuse a second copy.
    paths:
      - ../../proto/agentreach/router/v1/agent.proto
      - ../../proto/agentreach/router/v1/router.proto
      - ../../proto/agentreach/context/v1/context.proto
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/reach-go/gen
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
    include_imports: true
  - local: [go, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
