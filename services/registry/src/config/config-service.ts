import {
  type Change,
  type Document,
  type Draft,
  maxProblems,
  merge,
  type Problem,
  readFilesInTurns,
  unknownCapabilities,
  yamlOf,
} from "@agent-reach/config";
import { type Principal, ReachError } from "@agent-reach/protocol";
import { ChangeAction, type ChangeSchema, ConfigService } from "@agent-reach/protocol/config";
import { type Route, route } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Parts } from "../parts.ts";
import { cardsInUse } from "../roster.ts";
import type { Announcer } from "./announcer.ts";
import { missingRights, signApplied, signRestored } from "./appliers.ts";
import { barredProbes } from "./barred-probes.ts";
import { revise } from "./revise.ts";
import { routingWarnings } from "./routing-warnings.ts";
import { sharedNames } from "./shared-names.ts";
import type { Versions } from "./versions.ts";

const defaultListed = 20;
const maxListed = 100;
const actions = { added: ChangeAction.ADDED, changed: ChangeAction.CHANGED, removed: ChangeAction.REMOVED };

class Refused extends Error {
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    super("the files have mistakes");
    this.problems = problems;
  }
}

function changeMessage({ kind, name, action, before, after }: Change): MessageInitShape<typeof ChangeSchema> {
  return {
    kind,
    name,
    action: actions[action],
    beforeYaml: before && yamlOf(before),
    afterYaml: after && yamlOf(after),
  };
}

export function configRoute({ store, directory }: Parts, versions: Versions, announcer: Announcer): Route {
  const parts = { store, versions, announcer };

  async function warningsOn(draft: Draft, applied: readonly Document[], principal: Principal): Promise<Problem[]> {
    const cards = cardsInUse(await directory.view(principal.namespace));
    const offered = cards.flatMap(({ sealed }) => sealed.card.capabilities);
    return [
      ...missingRights(draft, principal),
      ...barredProbes(draft, applied),
      ...routingWarnings(draft, applied, offered),
      ...sharedNames(draft, cards),
      ...unknownCapabilities(draft, new Set(offered.map(({ name }) => name))),
    ].slice(0, maxProblems);
  }

  return route(ConfigService, {
    async applyConfig({ requestId, files, dryRun, prune }, { principal }) {
      const draft = await readFilesInTurns(files);
      try {
        let applied: Document[] = [];
        const { version, changes } = await revise(parts, {
          principal,
          requestId,
          dryRun,
          content: { files: files.map(({ name, text }) => [name, text]), prune },
          propose(latest) {
            const { documents, problems } = merge(latest.documents, draft, prune);
            if (problems.length > 0) throw new Refused(problems);
            applied = documents;
            return { documents: signApplied(documents, draft, principal) };
          },
        });
        // The change is made, so it must not fail for want of advice.
        const warnings = await warningsOn(draft, applied, principal).catch(() => []);
        return { result: { case: "outcome", value: { version, changes: changes.map(changeMessage), warnings } } };
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        const problems = error.problems.slice(0, maxProblems);
        return { result: { case: "refusal", value: { problems, omitted: error.problems.length - problems.length } } };
      }
    },

    async rollbackConfig({ requestId, version: wanted, dryRun }, { principal }) {
      const { version, changes } = await revise(parts, {
        principal,
        requestId,
        dryRun,
        content: { wanted },
        // A version comes back whole, so all that its documents name comes back with them.
        async propose(latest) {
          const restoredVersion = wanted ?? latest.version - 1;
          if (restoredVersion < 0) {
            throw new ReachError(
              "NOT_FOUND",
              'no configuration has been applied, so none can be undone; see "reach apply"',
            );
          }
          const { documents } = await versions.at(principal.namespace, restoredVersion);
          return { documents: signRestored(documents, latest.documents, principal), restoredVersion };
        },
      });
      return { outcome: { version, changes: changes.map(changeMessage) } };
    },

    async getConfig({ version: wanted }, { principal: { namespace } }) {
      const { version, documents } = await (wanted === undefined
        ? versions.latest(namespace)
        : versions.at(namespace, wanted));
      return {
        version,
        documents: documents.map((each) => ({ kind: each.kind, name: each.name, file: each.file, yaml: yamlOf(each) })),
      };
    },

    async listConfigVersions({ beforeVersion, limit }, { principal: { namespace } }) {
      const origins = await versions.list(
        namespace,
        beforeVersion || undefined,
        Math.min(limit || defaultListed, maxListed),
      );
      return {
        versions: origins.map(({ createdAt, changes, ...rest }) => ({
          ...rest,
          createdAtMs: BigInt(createdAt),
          changes: changes.map(changeMessage),
        })),
      };
    },
  });
}
