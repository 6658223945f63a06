// Authentication off, and two gateways on two routers.
import { connect } from "agent-reach";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventsOf, heldHandler, isDelta, jsonOf, outline, post, refusalOf, take } from "./client.ts";
import { useGateway } from "./scene.ts";

const scene = useGateway({ routers: 2 });

test("a request names its own namespace and identity, and the gateway's variables lend it none", async () => {
  vi.stubEnv("REACH_NAMESPACE", "the-gateways");
  vi.stubEnv("REACH_IDENTITY", "the-gateway");
  onTestFinished(() => void vi.unstubAllEnvs());
  const whoami = (headers = {}, query = "") => fetch(`${scene.url}/v1/whoami${query}`, { headers });
  const named = { namespace: "团队", identity: "Zoë" };

  expect(await jsonOf(whoami())).toEqual({ namespace: "default", identity: "anonymous" });
  const headers = {
    "reach-namespace": encodeURIComponent("团队"),
    "reach-identity": Buffer.from("Zoë").toString("latin1"),
  };
  expect(await jsonOf(whoami(headers))).toEqual(named);
  expect(await jsonOf(whoami({}, `?${new URLSearchParams(named)}`))).toEqual(named);
  expect(await refusalOf(whoami(headers, "?namespace=other"))).toBe("400 INVALID_ARGUMENT");
});

test("a stream outlasts its router, and after its gateway's stop resumes on another with no gap or repeat", async (t) => {
  const { name, fetch: call } = await scene.namespace(t);
  const agent = await connect({ url: scene.mesh.urls[1], namespace: name });
  t.onTestFinished(() => agent.close({ timeoutMs: 0 }));
  const [first, second] = [heldHandler(), heldHandler()];
  const twice = async (input, task) => [await first.handler(input, task), await second.handler(input, task)];
  await agent.serve({ name: "worker", capabilities: { twice } });
  const replica = await scene.replica(t, { env: { REACH_URL: scene.mesh.urls.join(",") } });

  const { eventsUrl } = await jsonOf(
    call(`${replica.url}/v1/submit/twice`, post(null, { authorization: "Bearer unneeded" })),
  );
  const events = eventsOf(await fetch(eventsUrl));
  const seen = await take(events, isDelta);
  await scene.mesh.stopRouter(0);
  first.release();
  seen.push(...(await take(events, isDelta)));
  await replica.stop();
  seen.push(...(await take(events)));
  second.release();

  const resumed = await fetch(eventsUrl.replace(replica.url, scene.url), {
    headers: { "last-event-id": seen.at(-1).id },
  });
  expect(outline([...seen, ...(await take(eventsOf(resumed)))])).toEqual([
    "queued",
    "running",
    "one",
    "two",
    "one",
    "two",
    "succeeded",
  ]);
});
