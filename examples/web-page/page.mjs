const [form, status, story] = ["form", "#status", "#story"].map((selector) => document.querySelector(selector));
let events;

form.addEventListener("submit", (submission) => {
  submission.preventDefault();
  ask(form.elements.topic.value).catch((error) => {
    status.textContent = error.message;
  });
});

async function ask(topic) {
  const reply = await fetch("/stories", { method: "POST", body: JSON.stringify({ topic }) });
  const { eventsUrl, detail } = await reply.json();
  if (!reply.ok) throw new Error(detail);
  events?.close();
  // After a break it reconnects by itself, and the gateway goes on from the last event that it got.
  events = new EventSource(eventsUrl);
  events.addEventListener("delta", (message) => story.append(JSON.parse(message.data).data));
  events.addEventListener("state", (message) => {
    const { state, output, error } = JSON.parse(message.data).data;
    status.textContent = error?.message ?? state;
    // A new attempt voids the words of the last.
    if (state === "running") story.replaceChildren();
    if (output) story.replaceChildren(output.story);
  });
  events.addEventListener("problem", (message) => {
    status.textContent = JSON.parse(message.data).detail;
  });
}
