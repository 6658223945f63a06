// Your web application. It keeps the token, starts the task, and gives the page a URL for that task's events alone.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

const files = { "/": ["index.html", "text/html; charset=utf-8"], "/page.mjs": ["page.mjs", "text/javascript"] };

export async function listen() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

export function serveSite(server, { origin, gatewayUrl, token }) {
  async function answer(request) {
    if (request.method === "GET" && Object.hasOwn(files, request.url)) {
      const [file, type] = files[request.url];
      return [200, type, await readFile(new URL(file, import.meta.url))];
    }
    if (request.method !== "POST" || request.url !== "/stories") return [404, "text/plain", "Not found"];
    // A real site checks its user's session here.
    if (request.headers.origin !== origin) return [403, "text/plain", "Only this site's page may ask"];
    const reply = await fetch(`${gatewayUrl}/v1/submit/story.tell`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: request,
      duplex: "half",
    });
    const { eventsUrl, detail } = await reply.json();
    return [reply.status, "application/json", JSON.stringify({ eventsUrl, detail })];
  }

  server.on("request", async (request, response) => {
    const [status, type, body] = await answer(request).catch((error) => [502, "text/plain", error.message]);
    response.writeHead(status, { "content-type": type }).end(body);
  });
}
