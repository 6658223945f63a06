import { once } from "node:events";
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startEmbedded, startService } from "./index.ts";

const listen = { host: "127.0.0.1", port: 0 };

async function emptyFolder() {
  const dataDir = await mkdtemp(join(tmpdir(), "reach-start-"));
  onTestFinished(() => rm(dataDir, { recursive: true }));
  return dataDir;
}

test("a port in use, or a host beyond loopback, is refused before the data folder is touched", async () => {
  const dataDir = await emptyFolder();
  const other = createServer().listen(listen);
  onTestFinished(() => void other.close());
  await once(other, "listening");
  const { port } = other.address();
  const start = (change) => startEmbedded({ dataDir, listen: { ...listen, ...change }, env: {} });
  await expect(start({ port })).rejects.toThrow(`127.0.0.1:${port}: the port is in use`);
  await expect(start({ host: "0.0.0.0" })).rejects.toThrow("--allow-unauthenticated-remote");
  expect(await readdir(dataDir)).toEqual([]);
});

test.each([
  ["of a newer release", "2\r\n", /newer release .* format 2, and this one reads format 1/],
  ["whose format is damaged", "", /agent-reach-format holds "", which is not a format's number/],
])("a data folder %s is refused, unchanged and unlocked", async (_, format, message) => {
  const dataDir = await emptyFolder();
  await writeFile(join(dataDir, "agent-reach-format"), format);
  await expect(startEmbedded({ dataDir, listen, env: {} })).rejects.toThrow(message);
  expect(await readdir(dataDir)).toEqual(["agent-reach-format"]);
});

test("a folder whose files the mesh would mistake for its own is refused", async () => {
  const dataDir = await emptyFolder();
  await mkdir(join(dataDir, "sql"));
  await expect(startEmbedded({ dataDir, listen, env: {} })).rejects.toThrow(/holds "sql".* not a mesh's data folder/);
  expect(await readdir(dataDir, { recursive: true })).toEqual(["sql"]);
});

test.each([
  ["context-hub", ["REACH_POSTGRES_URL"]],
  ["registry", ["REACH_REDIS_URL", "REACH_POSTGRES_URL"]],
  ["router", ["REACH_REDIS_URL", "REACH_NATS_URL", "REACH_REGISTRY_URL", "REACH_CONTEXT_HUB_URL"]],
  ["all", ["REACH_REDIS_URL", "REACH_NATS_URL", "REACH_POSTGRES_URL"]],
])("%s names a missing setting before it dials any server", async (name, needed) => {
  let dialled = 0;
  const server = createServer((socket) => {
    dialled += 1;
    socket.destroy();
  }).listen(listen);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const address = `127.0.0.1:${server.address().port}`;
  const env = {
    REACH_REDIS_URL: `redis://${address}`,
    REACH_NATS_URL: `nats://${address}`,
    REACH_POSTGRES_URL: `postgres://${address}`,
    REACH_REGISTRY_URL: address,
    REACH_CONTEXT_HUB_URL: address,
  };
  for (const variable of needed) {
    const starting = startService(name, { listen, env: { ...env, [variable]: undefined } });
    await expect(starting).rejects.toThrow(`${variable} is not set`);
  }
  expect(dialled).toBe(0);
});
