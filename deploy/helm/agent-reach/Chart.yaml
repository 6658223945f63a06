apiVersion: v2
name: agent-reach
description: A gRPC mesh for AI agents, on your own Redis, NATS JetStream and Postgres
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
