import { expect, test } from "vitest";
import { meshName, natsReplicas, peerAddresses, redisUrl, serverUrl, waitReplicas } from "./settings.ts";

test.each([
  [redisUrl, "REACH_REDIS_URL", "rediss://:p%40ss@cache:6380/2"],
  [serverUrl, "REACH_NATS_URL", "nats://a:4222, tls://b:4222"],
  [serverUrl, "REACH_POSTGRES_URL", "postgresql:///reach?host=/run/postgresql"],
  [serverUrl, "REACH_POSTGRES_URL", "postgres://reach:a,b@db1:5432,db2:5432/reach?sslmode=require"],
  [meshName, "REACH_MESH_NAME", "staging_2"],
])("takes $1=$2, as saved with CRLF too", (read, variable, value) => {
  expect(read({ [variable]: `${value}\r` }, variable)).toBe(value);
});

test.each([
  [redisUrl, "REACH_REDIS_URL", " ", "is not set"],
  [serverUrl, "REACH_NATS_URL", "nats://a:4222,redis://b", "is not a URL such as nats://"],
  [peerAddresses, "REACH_REGISTRY_URL", undefined, "is not set"],
  [peerAddresses, "REACH_REGISTRY_URL", "registry", 'is "registry"; give a host and a port'],
  [peerAddresses, "REACH_REGISTRY_URL", "http://registry:8480", 'is "http://registry:8480"; give a host and a port'],
  [peerAddresses, "REACH_CONTEXT_HUB_URL", "hub:99999", 'is "hub:99999"'],
  [peerAddresses, "REACH_CONTEXT_HUB_URL", "a:1,b", 'is "a:1,b"'],
  [meshName, "REACH_MESH_NAME", "my-mesh", 'is "my-mesh"'],
  [waitReplicas, "REACH_REDIS_WAIT_REPLICAS", "all", 'is "all"; give the number of replicas'],
  [natsReplicas, "REACH_NATS_REPLICAS", "0", 'is "0"; give the number of servers'],
  [meshName, "REACH_MESH_NAME", "pg_mesh", 'is "pg_mesh"'],
])("refuses $1=$2", (read, variable, value, complaint) => {
  expect(() => read({ [variable]: value }, variable)).toThrow(`${variable} ${complaint}`);
});

test("a router may be given several registries", () => {
  const env = { REACH_REGISTRY_URL: "Registry_1.local:80, [::1]:8481\r" };
  expect(peerAddresses(env, "REACH_REGISTRY_URL")).toEqual(["Registry_1.local:80", "[::1]:8481"]);
});

test("a malformed URL is not repeated, since it may hold a password", () => {
  const env = { REACH_POSTGRES_URL: "postgres://reach:hunter#2@db/reach" };
  expect(() => serverUrl(env, "REACH_POSTGRES_URL")).toThrow(/^REACH_POSTGRES_URL is not a URL(?!.*hunter)/);
});
