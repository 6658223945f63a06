version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC]
  # Their names are fixed by the gRPC standards that they restate.
  ignore: [proto/google, proto/grpc]
breaking:
  use: [FILE]
