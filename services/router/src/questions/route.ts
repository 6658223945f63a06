import { QuestionService } from "@agent-reach/protocol/question";
import { type Route, route } from "@agent-reach/service-kit";
import type { Spaces } from "../spaces.ts";
import { currentAttempt } from "../task/attempt.ts";
import { strandOf } from "../telemetry/tracing.ts";
import { answer } from "./answer.ts";
import { getQuestion, listQuestions } from "./listing.ts";

export function questionRoute(spaces: Spaces): Route {
  return route(QuestionService, {
    listQuestions: (request, { principal }) => listQuestions(spaces.of(principal), request, principal),

    getQuestion: async ({ id }, { principal }) => ({
      question: await getQuestion(spaces.of(principal), id, principal),
    }),

    async answerQuestion(request, { principal }) {
      const { attempt } = principal;
      const space = spaces.of(principal);
      const held = attempt && currentAttempt(attempt, await space.reader.task(attempt.taskId), principal);
      const who = {
        identity: held?.agent ?? principal.identity,
        declared: principal.identity,
        strand: held && strandOf(held.record),
        proven: Boolean(principal.grant),
      };
      return answer(space, request, who, principal);
    },
  });
}
