// The agent that the A2A compatibility kit expects. The kit says what it wants by how each message's id begins.
import { setTimeout } from "node:timers/promises";
import { PermanentError } from "agent-reach";

const file = () => new File(["Generated file content"], "output.txt", { type: "text/plain" });
const link = { url: "https://example.com/output.txt", filename: "output.txt", mediaType: "text/plain" };

function streaming(...chunks) {
  return (task) => {
    for (const chunk of chunks) task.emit(chunk);
    return chunks.join("");
  };
}

/** A longer beginning comes before a shorter one. */
const scenes = {
  "tck-artifact-text": () => "Generated text content",
  "tck-artifact-file-url": () => ({ a2a: { artifacts: [{ parts: [link] }] } }),
  "tck-artifact-file": file,
  "tck-artifact-data": () => ({ key: "value", count: 42 }),
  "tck-message-response": () => ({ a2a: { message: { parts: [{ text: "Direct message response" }] } } }),
  "tck-reject-task": () => Promise.reject(new PermanentError("rejected")),
  "tck-stream-artifact-file": file,
  "tck-stream-artifact-chunked": streaming("chunk-1 ", "chunk-2"),
  "tck-stream": streaming("Stream hello from TCK"),
  "test-resubscribe-message-id": ({ signal }) => setTimeout(4000, "Done", { signal }),
  async "tck-input-required"(task) {
    for (;;) {
      const { value } = await task.ask("What else?");
      if (!value.startsWith("TCK history message")) return value;
    }
  },
};

export function serveKitAgent(mesh) {
  const handler = (_input, task) => {
    const beginning = Object.keys(scenes).find((one) => task.labels["a2a.messageId"].startsWith(one));
    return beginning ? scenes[beginning](task) : "Hello from TCK";
  };
  const description = "Does what the A2A compatibility kit asks";
  return mesh.serve({ name: "kit", version: "1.0.0", capabilities: { "kit.scene": { description, handler } } });
}
