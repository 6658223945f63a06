import { fileURLToPath } from "node:url";
import { defaultExclude, defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const source = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const e2e = "test/e2e/**/*.test.ts";
const quickFaults = "test/{faults/**/*,inputs/mesh}.test.ts";
const context = ["test/context/**/*.test.ts"];
const teams = ["test/teams/**/*.test.ts"];
const security = ["test/security/**/*.test.ts"];
const actions = ["test/actions/**/*.test.ts"];
const gateway = ["test/gateway/**/*.test.ts"];
const needServers = "**/*.cluster.test.ts";

// What these test is the same code on any drivers, and there is no time to run them all twice, so each runs on one
// set. A file that is in neither list runs on both, as every file does in `npm run both-drivers`.
const unlessOnBoth = (files: string[]) => (process.env.REACH_TEST_BOTH_DRIVERS ? [] : files);
const embeddedOnly = unlessOnBoth([
  "test/e2e/{cache,cli,config,dependencies,docs,finding,schemas}.test.ts",
  "test/context/{assembly,payloads-cli,search}.test.ts",
  "test/teams/{budgets,cli,planner,schedules,together,trace,triggers}.test.ts",
  "test/gateway/{a2a,http,mcp,webhooks}.test.ts",
]);
const clusterOnly = unlessOnBoth([
  "test/inputs/mesh.test.ts",
  "test/e2e/{alerts,batches,breakers,cli-batch,cli-operations,dead-letters,delivery,demo,limits,pauses,why}.test.ts",
  "test/e2e/{strategies,totals}.test.ts",
  "test/faults/{bad-input,dead-letter-upkeep,failover,fairness,late-start,names,ordering,queue-full,waiting}.test.ts",
  "test/faults/{agent-process,cancel,liveness,reconciler,store-work}.test.ts",
  "test/context/{board,clean-up,entries,payloads,transfer}.test.ts",
  "test/teams/{approval,budgets-inherited,deadlocks,examples,loops,orchestrator,parking,probes,questions,steps}.test.ts",
]);
const embedded = { exclude: [...defaultExclude, needServers, ...clusterOnly], env: { REACH_TEST_DRIVERS: "embedded" } };
const cluster = {
  exclude: [...defaultExclude, ...embeddedOnly],
  env: { REACH_TEST_DRIVERS: "cluster" },
  globalSetup: "test/support/cluster-setup.ts",
};
/** For the suites that install or build, and that CI runs beside the faults. */
const patient = { testTimeout: 600_000, hookTimeout: 600_000 };

/** These take a minute or more whatever the machine, so they start first and the others run beside them. */
const isLong = ({ moduleId }: TestSpecification) =>
  Number(/slow-faults\/(reconnect|clocks|slow-subscriber|shutdown)\./.test(moduleId));
class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  resolve: {
    alias: [
      { find: /^agent-reach$/, replacement: source("packages/sdk/src/index.ts") },
      { find: /^agent-reach\/ai-sdk$/, replacement: source("packages/sdk/src/ai-sdk/index.ts") },
      { find: /^agent-reach\/testing$/, replacement: source("packages/mesh/src/testing.ts") },
    ],
  },
  test: {
    // Deadlines only end a test that hangs; no test relies on one, so they allow for a loaded machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 60 } },
    // Whole-mesh tests spend much of their time waiting, so one worker more than the smallest machine's cores.
    maxWorkers: 3,
    // Loading a mesh's code and warming it up costs as much as most files' tests, so files share their processes.
    isolate: false,
    setupFiles: ["test/support/each-file.ts"],
    sequence: { sequencer: LongFilesFirst },
    // No test's PGlite lives long enough to repay the optimising of its WebAssembly.
    execArgv: ["--liftoff-only"],
    // Every project and every run would otherwise transform the same sources again.
    experimental: { fsModuleCache: true },
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: [
            "{packages,services,scripts,bench,examples,test/support}/**/*.test.ts",
            "test/inputs/parsers.test.ts",
            "test/manual/*.test.ts",
          ],
          exclude: [...defaultExclude, needServers],
        },
      },
      { extends: true, test: { name: "embedded", include: [e2e], ...embedded } },
      { extends: true, test: { name: "embedded-faults", include: [quickFaults], ...embedded } },
      { extends: true, test: { name: "cluster", include: [needServers, e2e, quickFaults], ...cluster } },
      { extends: true, test: { name: "context-embedded", include: context, ...embedded } },
      { extends: true, test: { name: "context-cluster", include: context, ...cluster } },
      { extends: true, test: { name: "teams-embedded", include: teams, ...embedded } },
      { extends: true, test: { name: "teams-cluster", include: teams, ...cluster } },
      { extends: true, test: { name: "security-embedded", include: security, ...embedded } },
      { extends: true, test: { name: "security-cluster", include: security, ...cluster } },
      { extends: true, test: { name: "actions-embedded", include: actions, ...embedded } },
      { extends: true, test: { name: "actions-cluster", include: actions, ...cluster } },
      { extends: true, test: { name: "gateway-embedded", include: gateway, ...embedded } },
      { extends: true, test: { name: "gateway-cluster", include: gateway, ...cluster } },
      {
        extends: true,
        test: {
          name: "simulation",
          include: ["test/simulation/*.test.ts"],
          setupFiles: ["test/simulation/seams.ts"],
          isolate: true,
        },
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
      { extends: true, test: { name: "packaging", include: ["test/packaging/*.test.ts"], ...patient } },
      { extends: true, test: { name: "interop", include: ["test/interop/*.test.ts"] } },
      { extends: true, test: { name: "sdk-conformance", include: ["test/conformance/sdk/*.test.ts"], isolate: true } },
      { extends: true, test: { name: "browser", include: ["test/browser/*.test.ts"], ...embedded } },
      { extends: true, test: { name: "observability", include: ["test/observability/*.test.ts"], ...cluster } },
      { extends: true, test: { name: "deploy", include: ["test/deploy/*.test.ts"] } },
      { extends: true, test: { name: "harnesses", include: ["test/harnesses/*.test.ts"], testTimeout: 300_000 } },
      { extends: true, test: { name: "checks", include: ["test/checks/*.test.ts"], ...patient } },
    ],
  },
});
