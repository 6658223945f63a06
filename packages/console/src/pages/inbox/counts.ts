import { useRead } from "../../mesh/reading.ts";
import { anyOf, useViewer } from "../../mesh/rights.ts";
import type { DeadLetterPage, QuestionPage } from "../../mesh/wire.ts";

/** Each is known only to a token that may read them all. */
export function useInboxCounts(): { questions: number | undefined; letters: number | undefined } {
  const viewer = useViewer();
  const tasks = viewer.lacksIn("read", "tasks");
  const questions = useRead<QuestionPage>(
    "/questions",
    { limit: 1 },
    { enabled: !anyOf(tasks, viewer.lacks("answer")) },
  );
  const letters = useRead<DeadLetterPage>("/dead-letters", { limit: 1 }, { enabled: !tasks });
  return { questions: questions.data?.total, letters: letters.data?.total };
}
