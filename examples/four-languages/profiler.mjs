// The first link, on the TypeScript SDK. No link names an entry: each builds on the one that it was handed.
export const profiler = (mesh) => ({
  name: "typescript-profiler",
  capabilities: {
    "text.profile": async ({ text }, task) => {
      await mesh.context.write({ type: "task_goal", summary: "Chart the words of a text", content: text });
      const chart = await task.call("text.split", { text: text.normalize("NFKC") });
      const { id } = await mesh.context.write({ type: "final_result", summary: "The text's profile", content: chart });
      return { chart, entry: id };
    },
  },
});
