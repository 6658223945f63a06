// Rules on what watchers and subscribers are told. Each yields what is wrong with one job.

export const hasGap = (streamed) => Object.values(streamed ?? {}).some((numbers) => numbers.some((n) => n < 0));

/** An attempt that was given up may stop short. The one that gave the outcome may not. */
function* wholeStream({ streamed, sent, runs, outcome }) {
  if (!streamed) return;
  const deciding = runs.find(({ run }) => run === outcome?.run)?.attempt;
  for (const { attempt } of runs) {
    const numbers = streamed[attempt] ?? [];
    let passed = 0;
    const inOrder = numbers.every((number) => {
      passed += number < 0 ? -number : 1;
      return number < 0 || number === passed;
    });
    if (!inOrder || (attempt === deciding && passed !== sent.deltas)) {
      yield `of the ${sent.deltas} deltas of attempt ${attempt}, its watcher was given [${numbers.join(", ")}]`;
    }
  }
}

function* everyNotice({ notices }) {
  if (notices && `${notices.heard}` !== `${notices.published}`) {
    yield `the notices [${notices.published}] were heard as [${notices.heard}]`;
  }
}

export const streamRules = { "whole-stream": wholeStream, "every-notice": everyNotice };
