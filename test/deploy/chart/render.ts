import { devNull } from "node:os";
import { parseAllDocuments } from "yaml";
import { findProgram } from "../../../scripts/servers.mjs";
import { outputOf } from "../../support/processes.ts";

export const chartPath = "deploy/helm/agent-reach";
export const examplePath = "deploy/helm/example-values.yaml";

/** It is told of no cluster. */
export const helm = (args: string[], input?: string) =>
  outputOf(findProgram("helm", "micromamba install -c conda-forge kubernetes-helm"), args, {
    input,
    env: { KUBECONFIG: devNull },
  });

/** The release `reach` in the namespace `mesh`, with `values` over the example's or, if `bare`, over the chart's own. */
export async function render(values = {}, { bare = false } = {}) {
  const files = [...(bare ? [] : ["--values", examplePath]), "--values", "-"];
  const text = await helm(["template", "reach", chartPath, "--namespace", "mesh", ...files], JSON.stringify(values));
  const all = parseAllDocuments(text).map((document) => document.toJS());
  /** By component, such as "router". */
  const ofKind = (kind: string) =>
    Object.fromEntries(
      all.filter((one) => one.kind === kind).map((one) => [one.metadata.labels["app.kubernetes.io/component"], one]),
    );
  return { all, ofKind };
}

export const podOf = (deployment) => deployment.spec.template.spec;
export const containerOf = (deployment) => podOf(deployment).containers[0];

export const selects = (labels: Record<string, string>, deployment) =>
  Object.entries(labels).every(([name, value]) => deployment.spec.template.metadata.labels[name] === value);
