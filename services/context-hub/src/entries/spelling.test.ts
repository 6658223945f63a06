import { expect, test } from "vitest";
import { spellingWarning } from "./spelling.ts";

test.each([
  ["task-goal", "task_goal"],
  ["taskGoal", "task_goal"],
  ["task_gaol", "task_goal"],
  ["Partial Result", "partial_result"],
  ["partial_reslt", "partial_result"],
  ["final_results", "final_result"],
  ["user_feadbak", "user_feedback"],
  ["desicion", "decision"],
  ["decison", "decision"],
  ["artefact", "artifact"],
  ["Notes", "note"],
  ["ntoe", "note"],
])("%s looks like %s", (type, meant) => {
  expect(spellingWarning(type)).toContain(`misspelt "${meant}"`);
});

test.each([
  ["goal", '"task_goal"'],
  ["Results", '"partial_result" or "final_result"'],
  ["feedback", '"user_feedback"'],
])("%s looks short for %s", (type, meant) => {
  expect(spellingWarning(type)).toContain(`short for ${meant};`);
});

test.each(["note", "decision", "node", "vote", "tone", "revision", "division", "final_report", "task_tool", "决定"])(
  "%s draws no warning",
  (type) => expect(spellingWarning(type)).toBeUndefined(),
);
