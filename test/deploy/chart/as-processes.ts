// Does for rendered pods what a kubelet and a cluster's DNS would, with plain processes on loopback.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { freePort } from "../../../scripts/servers.mjs";
import { spawnReach, tempFolder } from "../../support/processes.ts";
import { containerOf, podOf, selects } from "./render.ts";

/** `secrets` has each Secret's keys, by its name. Probes trust `ca`. */
export async function asProcesses({ ofKind }, secrets: Record<string, Record<string, string>>, ca: string) {
  const deployments = ofKind("Deployment");
  const free = {};
  for (const { containerPort } of Object.values(deployments).flatMap((one) => containerOf(one).ports ?? [])) {
    free[containerPort] = await freePort();
  }
  const portOf = (deployment, name) =>
    free[containerOf(deployment).ports.find((port) => port.name === name).containerPort];

  const addresses = Object.values(ofKind("Service")).map(({ metadata, spec }) => {
    const [behind] = Object.values(deployments).filter((deployment) => selects(spec.selector, deployment));
    const [{ port, targetPort }] = spec.ports;
    return [`${metadata.name}.${metadata.namespace}.svc:${port}`, `127.0.0.1:${portOf(behind, targetPort)}`];
  });

  function mountsOf(deployment) {
    return containerOf(deployment).volumeMounts.map(({ name, mountPath }) => {
      const folder = tempFolder();
      const { secret } = podOf(deployment).volumes.find((volume) => volume.name === name);
      const keys = secrets[secret?.secretName] ?? {};
      for (const { key, path } of secret?.items ?? Object.keys(keys).map((key) => ({ key, path: key }))) {
        writeFileSync(join(folder, path), keys[key]);
      }
      return [new RegExp(`^${mountPath}(?=/)`), folder];
    });
  }

  function envOf(name: string) {
    const moves = [...mountsOf(deployments[name]), ...addresses];
    return Object.fromEntries(
      containerOf(deployments[name]).env.map(({ name, value, valueFrom }) => {
        const from = valueFrom?.secretKeyRef;
        return [name, from ? secrets[from.name][from.key] : moves.reduce((to, move) => to.replace(...move), value)];
      }),
    );
  }

  async function request(name: string, { path, port, scheme }, headers = {}) {
    const url = `${scheme}://127.0.0.1:${portOf(deployments[name], port)}${path}`;
    const [response] = await once(get(url, { ca, headers, agent: false }), "response");
    return { status: response.statusCode, text: await text(response) };
  }

  return {
    envOf,
    request,
    start(name: string) {
      const args = containerOf(deployments[name]).args.map((word) => `${free[word] ?? word}`);
      return spawnReach(
        args.map((word) => word.replace("0.0.0.0", "127.0.0.1")),
        { env: envOf(name), cwd: tempFolder() },
      );
    },
    /** The status that a probe such as "startupProbe" is given, or else why it has none. */
    probe: (name: string, probe: string) =>
      request(name, containerOf(deployments[name])[probe].httpGet).then(
        ({ status }) => status,
        ({ message }) => message,
      ),
  };
}
