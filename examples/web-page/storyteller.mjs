import { setTimeout as pause } from "node:timers/promises";

/** Stands in for a language model: put a model's stream of tokens here. */
async function* wordsAbout(topic, signal) {
  const story =
    `Nobody in the harbour had given ${topic} a thought until the lighthouse went dark. ` +
    "The keeper asked the pilot, the pilot asked the baker, and the baker knew just whom to ask. By dawn the lamp was lit.";
  for (const word of story.split(/(?<= )/)) yield await pause(60, word, { signal });
}

export const storyteller = {
  name: "storyteller",
  capabilities: {
    "story.tell": {
      description: "Tells a short story, word by word",
      input: {
        type: "object",
        required: ["topic"],
        properties: { topic: { type: "string", minLength: 1, maxLength: 80 } },
      },
      async handler({ topic }, task) {
        let story = "";
        for await (const word of wordsAbout(topic, task.signal)) {
          task.emit(word);
          story += word;
        }
        return { story };
      },
    },
  },
};
