// The conversation with the model. Each reply is a step, so no replay asks for it again.
import { messageOf, type PlanProgress, shortened } from "@agent-reach/protocol";
import { PermanentError, RetryAfterError, type Task, type TaskInfo } from "@agent-reach/sdk";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import { keys } from "../run/keys.ts";
import { allowanceOf } from "./allowance.ts";
import { type Accepted, type Brief, judge, type Verdict } from "./checks/plan.ts";
import { planFailure } from "./failures.ts";
import { complete, type Message, rateLimited } from "./model.ts";
import { correction, opening, replySchema } from "./prompt.ts";
import { recorded } from "./recorded.ts";
import { maxPlanBytes, withoutThoughts } from "./reply.ts";
import type { ModelSettings } from "./settings.ts";
import { shortlist } from "./shortlist.ts";

interface Reply {
  text: string;
  cutOff: boolean;
}

/** The first, and two repairs. */
const maxRounds = 3;
const maxSteps = 32;
/** The router would hand a task back a hundred times, and somebody is waiting for this one. */
const maxRateLimits = 5;
/** A model call holds a slot, and the other half of them stay free for workflows. */
const maxAtOnce = 32;
const maxEchoedBytes = 8 * 1024;
const cutOffVerdict: Verdict = { problems: ["the answer was cut off, as too long; write a shorter one"] };

/** One namespace's. */
export class Planner {
  readonly #mesh: VerbatimMesh;
  readonly #settings: ModelSettings;
  #asking = 0;

  constructor(mesh: VerbatimMesh, settings: ModelSettings) {
    this.#mesh = mesh;
    this.#settings = settings;
  }

  async plan(text: string, task: Task): Promise<Accepted> {
    const brief = await recorded(task, keys.brief(task.id), () => this.#brief(text, task));
    const messages = opening(brief);
    for (let round = 1; ; round++) {
      const reply = await recorded(task, keys.reply(task.id, round), () => this.#ask(messages, brief, task));
      // A plan in it may be a draft that the model was about to take back.
      const verdict = reply.cutOff ? cutOffVerdict : judge(reply.text, brief);
      if ("plan" in verdict) return verdict;
      if ("impossible" in verdict) {
        const offered = brief.offers.map(({ capability }) => capability);
        throw planFailure("NO_PLAN", `the planner says that it cannot be done: ${verdict.impossible}`, { offered });
      }
      const { problems } = verdict;
      if (round === maxRounds) {
        const message = `the model wrote no plan that can run, in ${maxRounds} tries; in the last, ${problems[0]}`;
        throw planFailure("INVALID_PLAN", message, { problems });
      }
      note(task, `plan ${round} is sent back: ${problems[0]}`);
      messages.push(...correction(shortened(reply.text, maxEchoedBytes), problems));
    }
  }

  async #brief(text: string, task: Task): Promise<Brief> {
    const [offers, own] = await Promise.all([shortlist(this.#mesh, text), this.#own(task)]);
    if (offers.length === 0) {
      const advice = 'use the words of their descriptions, which "reach capabilities" shows';
      throw planFailure("NO_PLAN", `no live capability that this caller may use fits the request; ${advice}`);
    }
    const { tasks: maxTasks } = allowanceOf(own);
    return { text, offers, maxTasks, maxSteps: Math.min(maxSteps, maxTasks ?? maxSteps) };
  }

  async #ask(messages: readonly Message[], brief: Brief, task: Task): Promise<Reply> {
    const own = await this.#own(task);
    const { tokens } = allowanceOf(own);
    const maxTokens = Math.min(this.#settings.maxTokens, tokens ?? Number.POSITIVE_INFINITY);
    const question = { messages, schema: replySchema(brief), maxTokens, budgeted: tokens !== undefined };
    if (this.#asking >= maxAtOnce) {
      throw new RetryAfterError({ afterMs: 0, message: `the planner has ${maxAtOnce} model calls under way` });
    }
    this.#asking++;
    try {
      const { text, cutOff, usage } = await complete(this.#settings, question, task.signal);
      task.usage(usage);
      const said = withoutThoughts(text);
      const tooLong = Buffer.byteLength(said) > maxPlanBytes;
      return tooLong ? { text: "", cutOff: true } : { text: said, cutOff };
    } catch (error) {
      if (error instanceof PermanentError) throw error;
      const earlier = own.attempts.filter((attempt) => attempt.error?.message.includes(rateLimited)).length;
      if (error instanceof RetryAfterError && earlier >= maxRateLimits) {
        throw planFailure("MODEL_FAILED", `${error.message}, ${earlier + 1} times; ask again later`);
      }
      note(task, messageOf(error));
      throw error;
    } finally {
      this.#asking--;
    }
  }

  #own({ id }: Task): Promise<TaskInfo> {
    return this.#mesh.task(id).get({ payloads: false });
  }
}

function note(task: Task, note: string): void {
  task.progress({ note } satisfies PlanProgress);
}
