import type { ReactNode } from "react";
import { path } from "../../mesh/address.ts";
import { reasonOf, useRead } from "../../mesh/reading.ts";
import { anyOf, useViewer } from "../../mesh/rights.ts";
import type { Question, QuestionPage } from "../../mesh/wire.ts";
import { sentence } from "../../parts/format.ts";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Note } from "../../parts/note.tsx";
import { Page } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { usePlace } from "../../shell/place.ts";
import { useInPlace } from "./in-place.ts";
import { QuestionCard } from "./question-card.tsx";
import { InboxTabs } from "./tabs.tsx";

export function QuestionsPage(): ReactNode {
  const { question } = usePlace().query;
  return (
    <Page title="Inbox">
      <InboxTabs />
      {question ? <One id={question} /> : <All />}
    </Page>
  );
}

/** A task can ask for one approval after another under the same id, and what was typed is for the first alone. */
const keyOf = ({ id, askedAt }: Question): string => `${id} ${askedAt}`;

function All(): ReactNode {
  const { page } = usePlace().query;
  const viewer = useViewer();
  const lack = anyOf(viewer.lacks("answer"), viewer.lacksIn("read", "tasks"));
  const read = useRead<QuestionPage>("/questions", { page, limit: 20 }, { enabled: !lack, exact: true });
  return (
    <Loaded read={read} lack={lack}>
      {({ questions, next }) => (
        <>
          <Cards key={page} questions={questions} listed />
          <Pager next={next} />
        </>
      )}
    </Loaded>
  );
}

function Cards({ questions, listed = false }: { questions: Question[]; listed?: boolean }): ReactNode {
  const [cards, holding] = useInPlace(questions, keyOf);
  return (
    <div className="stack" {...holding}>
      {cards.map(({ item, gone }) => (
        <QuestionCard key={keyOf(item)} question={item} listed={listed} closed={gone} />
      ))}
      {cards.length === 0 && (
        <div className="panel">
          <Empty title="Nothing waits for an answer">
            A handler's <code>task.ask</code> appears here, and so does a task that a policy holds for approval.
          </Empty>
        </div>
      )}
    </div>
  );
}

function One({ id }: { id: string }): ReactNode {
  const read = useRead<Question>(path`/questions/${id}`, {}, { exact: true });
  return (
    <>
      {reasonOf(read.error) === "VERSION_CONFLICT" ? (
        <Note tone="good" title="It is closed">
          {sentence(read.error?.message ?? "")}
        </Note>
      ) : (
        <Loaded read={read}>{(question) => <Cards key={id} questions={[question]} />}</Loaded>
      )}
      <p>
        <a href="#/inbox">All that wait</a>
      </p>
    </>
  );
}
