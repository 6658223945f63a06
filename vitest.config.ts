import { fileURLToPath } from "node:url";
import { defaultExclude, defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const source = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const e2e = "test/e2e/**/*.test.ts";
const quickFaults = "test/faults/**/*.test.ts";
const context = ["test/context/**/*.test.ts"];
const teams = ["test/teams/**/*.test.ts"];
const needServers = "**/*.cluster.test.ts";

/** These take minutes whatever the machine, so they start first and the others run beside them. */
const isLong = ({ moduleId }: TestSpecification) => Number(/slow-faults\/(soak|reconnect)\./.test(moduleId));
class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  resolve: {
    alias: [
      { find: /^agent-reach$/, replacement: source("packages/sdk/src/index.ts") },
      { find: /^agent-reach\/testing$/, replacement: source("packages/mesh/src/testing.ts") },
    ],
  },
  test: {
    // Deadlines only end a test that hangs; no test relies on one, so they allow for a loaded machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Whole-mesh tests spend much of their time waiting, so one worker more than the smallest machine's cores.
    maxWorkers: 3,
    sequence: { sequencer: LongFilesFirst },
    // No test's PGlite lives long enough to repay the optimising of its WebAssembly.
    execArgv: ["--liftoff-only"],
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["{packages,services,scripts,bench,examples,test/support}/**/*.test.ts"],
          exclude: [...defaultExclude, needServers],
        },
      },
      {
        extends: true,
        test: {
          name: "embedded",
          include: [e2e],
          exclude: [...defaultExclude, needServers],
          env: { REACH_TEST_DRIVERS: "embedded" },
        },
      },
      {
        extends: true,
        test: {
          name: "embedded-faults",
          include: [quickFaults],
          exclude: [...defaultExclude, needServers],
          env: { REACH_TEST_DRIVERS: "embedded" },
        },
      },
      {
        extends: true,
        test: {
          name: "cluster",
          include: [needServers, e2e, quickFaults],
          env: { REACH_TEST_DRIVERS: "cluster" },
          globalSetup: "test/support/cluster-setup.ts",
        },
      },
      {
        extends: true,
        test: { name: "context-embedded", include: context, env: { REACH_TEST_DRIVERS: "embedded" } },
      },
      {
        extends: true,
        test: {
          name: "context-cluster",
          include: context,
          env: { REACH_TEST_DRIVERS: "cluster" },
          globalSetup: "test/support/cluster-setup.ts",
        },
      },
      {
        extends: true,
        test: { name: "teams-embedded", include: teams, env: { REACH_TEST_DRIVERS: "embedded" } },
      },
      {
        extends: true,
        test: {
          name: "teams-cluster",
          include: teams,
          env: { REACH_TEST_DRIVERS: "cluster" },
          globalSetup: "test/support/cluster-setup.ts",
        },
      },
      {
        extends: true,
        test: { name: "simulation", include: ["test/simulation/*.test.ts"], setupFiles: "test/simulation/seams.ts" },
      },
      {
        extends: true,
        test: {
          name: "faults",
          include: ["test/slow-faults/*.test.ts", "test/chaos/*.test.ts"],
          env: { REACH_TEST_DRIVERS: "cluster" },
          testTimeout: 300_000,
        },
      },
      { extends: true, test: { name: "packaging", include: ["test/packaging/*.test.ts"], hookTimeout: 600_000 } },
      { extends: true, test: { name: "interop", include: ["test/interop/*.test.ts"] } },
      { extends: true, test: { name: "deploy", include: ["test/deploy/*.test.ts"] } },
      { extends: true, test: { name: "checks", include: ["test/checks/*.test.ts"] } },
    ],
  },
});
