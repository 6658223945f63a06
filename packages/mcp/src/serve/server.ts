import { hasReason } from "@agent-reach/protocol";
import { unknownTool } from "@agent-reach/sdk/tools";
import {
  type CallToolRequest,
  INVALID_PARAMS,
  isInputRequiredResult,
  McpServer,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { implementation } from "../implementation.ts";
import { Call, type Reply } from "./call.ts";
import { callTool, find, findTool, namedCall } from "./find-mode.ts";
import { findOffer, listOffers, type Offer } from "./offers.ts";
import { listResources, readResource, templates } from "./resources.ts";
import { failureOf, isFault, protocolErrorOf } from "./results.ts";
import { tasksExtension } from "./tasks.ts";
import type { Visit } from "./visit.ts";

const instructions = {
  list: "Each tool is a capability of the agents in an Agent-Reach mesh. The resources are the context that they share.",
  find: "This is an Agent-Reach mesh. Look for what its agents can do with find_tools, and run it with call_tool.",
};

/** The mesh, as one caller sees it. Nothing is registered: each request is answered from the mesh as it then stands. */
export class MeshServer extends McpServer {
  readonly #visit: Visit;
  readonly #expected: Offer | undefined;

  /** `expected` is the tool that the one request to this server calls, if that is known. */
  constructor(visit: Visit, expected?: Offer) {
    const { mode } = visit.selection;
    super(implementation, { instructions: instructions[mode], extensions: [tasksExtension(visit)] });
    this.#visit = visit;
    this.#expected = expected;
    const { server } = this;
    server.registerCapabilities({ tools: { listChanged: mode === "list" }, resources: {} });
    server.setRequestHandler("tools/list", ({ params }) =>
      mode === "find" ? { tools: [findTool, callTool] } : this.#told(listOffers(visit, params?.cursor)),
    );
    server.setRequestHandler("tools/call", ({ params }, context) => this.#answer(params, context));
    server.setRequestHandler("resources/list", () => this.#told(listResources(visit)));
    server.setRequestHandler("resources/templates/list", () => templates);
    server.setRequestHandler("resources/read", ({ params }) => this.#told(readResource(visit, params.uri)));
  }

  /** The SDK holds `Mcp-Param-*` headers against this, before it dispatches a call. */
  override toolInputSchemaJson(name: string): Record<string, unknown> | undefined {
    return this.#expected?.tool.name === name ? this.#expected.tool.inputSchema : undefined;
  }

  #told<T>(result: Promise<T>): Promise<T> {
    return result.catch((error) => {
      throw error instanceof ProtocolError ? error : protocolErrorOf(this.#visit.disclose(error));
    });
  }

  async #answer({ name, arguments: args = {} }: CallToolRequest["params"], context: ServerContext): Promise<Reply> {
    const visit = this.#visit;
    const finds = visit.selection.mode === "find";
    try {
      if (!finds) return await this.#call(name, args, context);
      if (name === findTool.name) return await find(visit, args);
      if (name !== callTool.name) throw unknownTool(name, [findTool.name, callTool.name]);
      const named = namedCall(args);
      return await this.#call(named.name, named.args, context);
    } catch (thrown) {
      if (thrown instanceof ProtocolError) throw thrown;
      const error = visit.disclose(thrown);
      // A name that is an argument of call_tool is the model's to correct.
      if (hasReason(error, "UNKNOWN_CAPABILITY") && !(finds && name === callTool.name)) {
        throw protocolErrorOf(error, INVALID_PARAMS);
      }
      if (isFault(error)) throw protocolErrorOf(error);
      return failureOf(error);
    }
  }

  async #call(name: string, args: unknown, context: ServerContext): Promise<Reply> {
    const offer = this.#expected?.tool.name === name ? this.#expected : await findOffer(this.#visit, name);
    const reply = await new Call(this.#visit, offer, context).run(args);
    // A 2025 client takes only an object as structured content.
    return isInputRequiredResult(reply) ? reply : this.server.projectCallToolResult(reply, offer.tool.outputSchema);
  }
}
