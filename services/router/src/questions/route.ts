import type { Principal } from "@agent-reach/protocol";
import { QuestionService } from "@agent-reach/protocol/question";
import { type Route, route } from "@agent-reach/service-kit";
import type { Spaces } from "../spaces.ts";
import { answer } from "./answer.ts";
import { getQuestion, listQuestions } from "./listing.ts";

export function questionRoute(spaces: Spaces, verify: (principal: Principal) => Promise<Principal>): Route {
  return route(QuestionService, {
    listQuestions: (request, { principal }) => listQuestions(spaces.of(principal), request, principal),

    getQuestion: async ({ id }, { principal }) => ({
      question: await getQuestion(spaces.of(principal), id, principal),
    }),

    async answerQuestion(request, { principal }) {
      const { identity, attempt } = await verify(principal);
      const who = {
        identity,
        declared: principal.identity,
        traceId: attempt?.traceId,
        proven: Boolean(principal.grant),
      };
      return answer(spaces.of(principal), request, who, principal);
    },
  });
}
