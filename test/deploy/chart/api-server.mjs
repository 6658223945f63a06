// `npm run conformance:kubernetes`: installs the chart on a real API server that has no nodes, so no pod starts.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { Agent, fetch } from "undici";
import { startChild } from "../../../scripts/child.mjs";
import { findProgram, freePort } from "../../../scripts/servers.mjs";

const { args: definitions } = new Command("npm run conformance:kubernetes --")
  .description("Installs and upgrades the chart on kube-apiserver, under the restricted Pod Security Standard.")
  .argument("[crd...]", "the files that define ScaledObject and PodMonitor; with them the example is installed too")
  .parse();

const install = "micromamba install -c conda-forge kubernetes-server etcd kubernetes-helm";
const [etcd, apiServer, helm] = ["etcd", "kube-apiserver", "helm"].map((name) => findProgram(name, install));
const folder = mkdtempSync(join(tmpdir(), "reach-kubernetes-"));
const file = (name, text) => {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
};
const flags = (all) => Object.entries(all).map(([name, value]) => `--${name}=${value}`);

const [clients, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
const [port, token] = [await freePort(), randomBytes(24).toString("hex")];
const server = `https://127.0.0.1:${port}`;
const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const key = file("key.pem", privateKey.export({ type: "sec1", format: "pem" }));
const children = [
  startChild(
    etcd,
    flags({
      "data-dir": join(folder, "etcd"),
      "listen-client-urls": clients,
      "advertise-client-urls": clients,
      "listen-peer-urls": peers,
      "initial-advertise-peer-urls": peers,
      "initial-cluster": `default=${peers}`,
    }),
  ),
  startChild(
    apiServer,
    flags({
      "etcd-servers": clients,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "secure-port": port,
      "cert-dir": folder,
      "token-auth-file": file("tokens.csv", `${token},admin,admin,system:masters\n`),
      "service-account-issuer": server,
      "service-account-key-file": key,
      "service-account-signing-key-file": key,
      "service-cluster-ip-range": "10.0.0.0/24",
    }),
  ),
];
const ca = join(folder, "apiserver.crt");

async function ask(path, body) {
  const response = await fetch(server + path, {
    dispatcher: new Agent({ connect: { ca: readFileSync(ca) } }),
    headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/yaml" }) },
    ...(body && { method: "POST", body }),
  });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.text();
}

/** Gives the server's warnings, among them what the Pod Security Standard would refuse. */
async function release(...args) {
  const chart = ["upgrade", "--install", "reach", "deploy/helm/agent-reach", "--namespace=mesh", ...args];
  const access = flags({ "kube-apiserver": server, "kube-token": token, "kube-ca-file": ca });
  const child = startChild(helm, [...chart, ...access], { env: { KUBECONFIG: file("config", ""), HOME: folder } });
  if ((await child.exited).code !== 0) throw new Error(child.output());
  return child.stderr().match(/^.*Warning.*$/gm) ?? [];
}

async function accept(what, ...args) {
  const warnings = await release(...args);
  if (warnings.length > 0) throw new Error(warnings.join("\n"));
  console.log(`${what}: accepted, with no warning`);
}

try {
  for (let seconds = 0; !(await ask("/readyz").catch(() => false)); seconds++, await sleep(1000)) {
    if (seconds > 180) throw new Error(`kube-apiserver did not start:\n${children[1].output().slice(-4000)}`);
  }
  console.log(`Kubernetes ${JSON.parse(await ask("/version")).gitVersion}`);
  for (const path of definitions)
    await ask("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", readFileSync(path));
  const labels = { "pod-security.kubernetes.io/warn": "restricted" };
  await ask("/api/v1/namespaces", JSON.stringify({ metadata: { name: "mesh", labels } }));

  const image = "--set=image.repository=agent-reach";
  await accept("the defaults", image);
  if (definitions.length > 0)
    await accept("the example, with TLS", "--values=deploy/helm/example-values.yaml", "--set=tlsSecretName=tls");
  const warnings = await release(image, "--set=defaults.securityContext.allowPrivilegeEscalation=true");
  if (!warnings.join().includes("PodSecurity")) throw new Error("a pod that breaks the standard drew no warning");
  console.log("a pod that may raise its privileges: warned of, as it must be");
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await Promise.all(children.map((child) => child.stop("SIGKILL")));
  rmSync(folder, { recursive: true });
}
