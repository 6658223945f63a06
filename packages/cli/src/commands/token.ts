import {
  adminTokensOf,
  ReachError,
  type Right,
  rightNames,
  rightsOf,
  type ServiceRole,
  serviceKeyOf,
  tokenIdOf,
} from "@agent-reach/protocol";
import type { IssuedToken, Mesh, Rights, TokenInfo } from "@agent-reach/sdk";
import { Argument, type Command } from "commander";
import { type ClientFlags, type CommonFlags, defineClientCommand, defineCommand } from "../define-command.ts";
import { collect, parseDuration, parseTimeout } from "../input/flag-values.ts";
import { warnOfCommas } from "../input/name-lists.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { describeRights } from "../output/rights.ts";
import { note, print, warn } from "../output/streams.ts";
import { formatDeadline } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface CreateFlags extends ClientFlags, Partial<Record<Right, string[]>> {
  expires?: number;
  note?: string;
}

const rightFlags: Record<Right, [value: string, description: string]> = {
  call: ["pattern", "capabilities that it may call"],
  serve: ["pattern", "capabilities that it may offer, as the agent of its own name"],
  publish: ["pattern", "topics that it may publish on"],
  subscribe: ["pattern", "topics that it may subscribe to"],
  answer: ["pattern", "capabilities whose questions and approvals it may answer"],
  read: ["area", "tasks[:CAPABILITY], context[:PROJECT], agents[:AGENT], config or audit"],
  write: ["area", "context[:PROJECT]"],
  admin: ["area", "tasks[:CAPABILITY], context[:PROJECT], agents[:AGENT], config or tokens[:IDENTITY]"],
};

const patternHelp = `
Each right may be repeated. In a pattern "*" is one dotted segment, a last "**" is one or more, and "*" alone is
everything; quote it for the shell. The token is printed once, and the mesh keeps only its hash.`;

export function define(program: Command): void {
  const token = defineCommand(program, "token", "Make, list, rotate and revoke tokens", [
    "reach token create shop --call 'order.*'",
  ]).addHelpText("after", "\nWith no other token, these commands use REACH_ADMIN_TOKEN.");
  const create = defineClientCommand(token, "create", "Make a token for an identity, and print it", [
    "reach token create order-agent --serve 'order.*' --call payment.charge --expires 90d",
    "reach token create auditor --read audit --read 'tasks:order.*'",
  ]).argument("<identity>", "who holds it: a task's caller, an agent's name, an approver");
  for (const right of rightNames) create.option(`--${right} <${rightFlags[right][0]}>`, rightFlags[right][1], collect);
  create
    .option("--expires <duration>", "how long it works (default: for ever)", parseTimeout)
    .option("--note <text>", "what it is for")
    .addHelpText("after", patternHelp)
    .action((identity: string, _own, command: Command) => createToken(identity, command.optsWithGlobals()));
  defineClientCommand(token, "list", "List the tokens that are in force", ["reach token list shop --all"])
    .argument("[identity]", "only this identity's")
    .option("--all", "also the expired and the revoked")
    .action((identity: string | undefined, _own, command: Command) => list(identity, command.optsWithGlobals()));
  defineClientCommand(token, "revoke", "End a token within seconds, on open streams too", [
    "reach token revoke 5f2a9c01d4e7b368",
  ])
    .argument("<id>", "its id, or the token itself")
    .action((id: string, _own, command: Command) => revoke(idOf(id), command.optsWithGlobals()));
  defineClientCommand(token, "rotate", "Print a new token with the same rights, and let the old one expire", [
    "reach token rotate 5f2a9c01d4e7b368 --grace 10m",
  ])
    .argument("<id>", "its id, or the token itself")
    .option("--grace <duration>", "how much longer the old one works (default: 1h)", parseDuration)
    .action((id: string, _own, command: Command) => rotate(idOf(id), command.optsWithGlobals()));
  defineCommand(token, "service-key", "Print a service's REACH_SERVICE_KEY, which follows from REACH_ADMIN_TOKEN", [
    "reach token service-key bridge",
  ])
    .addArgument(
      new Argument("<service>", "one that only calls routers").choices(["orchestrator", "bridge", "gateway"]),
    )
    .action((service: ServiceRole, _own, command: Command) => serviceKey(service, command.optsWithGlobals()));
}

/** A leaked token is revoked by pasting it, and its secret part is then not sent. */
const idOf = (given: string): string => tokenIdOf(given.trim()) ?? given.trim();

/** No other command falls back on the admin token, so that nothing runs with every right by accident. */
function asAdministrator(flags: ClientFlags, work: (mesh: Mesh) => Promise<void>): Promise<void> {
  const { env } = process;
  if (!env.REACH_TOKEN?.trim() && !env.REACH_TOKEN_FILE?.trim()) env.REACH_TOKEN = adminTokensOf(env)[0] ?? "";
  return withMesh(flags, work);
}

function createToken(identity: string, flags: CreateFlags): Promise<void> {
  const rights: Rights = rightsOf(flags);
  warnOfCommas(Object.fromEntries(rightNames.map((right) => [`--${right}`, flags[right]])));
  return asAdministrator(flags, async (mesh) => {
    const issued = await mesh.tokens.create(identity, { ...rights, expiresInMs: flags.expires, note: flags.note });
    if (Object.keys(rights).length === 0) warn('this token has no rights; see "reach token create --help"');
    await printIssued(issued, flags);
  });
}

async function printIssued(issued: IssuedToken, { json }: CommonFlags): Promise<void> {
  if (json) return printJson(issued);
  const { id, identity, namespace, rights, expiresAt } = issued;
  const until = expiresAt ? ` until ${formatDeadline(expiresAt)}` : "";
  note(printable(`Token ${id} is for ${identity} in the namespace ${namespace}${until}: ${describeRights(rights)}.`));
  note("It is shown only now. Give it to its holder as REACH_TOKEN.");
  await print(issued.token);
}

function list(identity: string | undefined, flags: ClientFlags & { all?: boolean }): Promise<void> {
  const stateOf = ({ state, replacedBy }: TokenInfo): string =>
    replacedBy ? `${state}, replaced by ${replacedBy}` : state;
  return asAdministrator(flags, async (mesh) => {
    const tokens = await mesh.tokens.list({ identity, all: flags.all });
    if (flags.json) return printJson(tokens);
    await printListing(
      ["ID", "IDENTITY", "STATE", "EXPIRES", "RIGHTS", "NOTE"],
      tokens.map((one) => [
        one.id,
        one.identity,
        stateOf(one),
        one.expiresAt ? formatDeadline(one.expiresAt) : "never",
        describeRights(one.rights),
        one.note,
      ]),
      'No token matches. "reach token create" makes one.',
    );
  });
}

function revoke(id: string, flags: ClientFlags): Promise<void> {
  return asAdministrator(flags, async (mesh) => {
    const revoked = await mesh.tokens.revoke(id);
    if (flags.json) return printJson(revoked);
    await print(printable(`Token ${id} of ${revoked.identity} is revoked.`));
    if (revoked.replacedBy) warn(`it was rotated to ${revoked.replacedBy}, which this does not revoke`);
  });
}

function rotate(id: string, flags: ClientFlags & { grace?: number }): Promise<void> {
  return asAdministrator(flags, async (mesh) =>
    printIssued(await mesh.tokens.rotate(id, { graceMs: flags.grace }), flags),
  );
}

async function serviceKey(service: ServiceRole, { json }: CommonFlags): Promise<void> {
  const [adminToken] = adminTokensOf(process.env);
  if (!adminToken) throw new ReachError("INVALID_ARGUMENT", "REACH_ADMIN_TOKEN is not set; set it to the mesh's");
  const key = serviceKeyOf(adminToken, service);
  await (json ? printJson({ service, key }) : print(key));
}
