import type { Bus } from "@agent-reach/bus";
import { compileTopicPattern, type Limits, type Principal, ReachError } from "@agent-reach/protocol";
import { NoticeService, type SubscribeRequest } from "@agent-reach/protocol/notice";
import type { Hello } from "@agent-reach/protocol/stream";
import type { DetachedFrom } from "@agent-reach/protocol/task";
import { type Log, Loops, type Route, route } from "@agent-reach/service-kit";
import type { Store } from "@agent-reach/store";
import { hearingOf } from "../access/topic-rights.ts";
import type { Ties } from "../callers/detachment.ts";
import { Group, groupKey } from "./group.ts";
import { GroupMember } from "./group-member.ts";
import { fromCursor } from "./notice-log.ts";
import type { Publisher, TiesOf } from "./origins.ts";
import { type Interest, PlainSubscription } from "./plain-subscription.ts";
import { publish } from "./publish.ts";
import { Readers } from "./reader.ts";
import { Subscriber, type WelcomeInit } from "./subscriber.ts";
import type { Triggers } from "./triggers.ts";

export interface NoticesOptions {
  store: Store;
  bus: Bus;
  limits: Limits;
  log: Log;
  /** Throws for a newer protocol. */
  welcome(hello: Hello | undefined): WelcomeInit;
  /** Checks a handler's attempt, and gives its agent and its task. */
  publisherOf(principal: Principal): Promise<Publisher>;
  triggersOf(principal: Principal): Promise<Triggers>;
  tiesOf(principal: Principal, origin: DetachedFrom): Promise<Ties | undefined>;
}

/** Serves NoticeService. The bus holds the notices; the store holds recent ids, keys, heritage and each group's place. */
export function startNotices(options: NoticesOptions): { route: Route; stop(): Promise<void> } {
  const { bus, limits, log } = options;
  const loops = new Loops(log);
  const readers = new Readers(bus, loops, log);
  const subscribers = new Set<Subscriber>();
  const groups = new Map<string, Group>();
  const stopping = new ReachError("UNAVAILABLE", "this router is stopping; use another");

  function join(name: string, interest: Interest, member: GroupMember): void {
    const id = `${groupKey(name, interest.pattern, interest.audience)}:${interest.namespace}`;
    const running = groups.get(id);
    const group = running ?? new Group(options, name, interest);
    group.add(member);
    if (running) return;
    groups.set(id, group);
    const serving = group.run(readers, () => groups.delete(id));
    loops.run("serving a group", serving);
  }

  function begin(subscriber: Subscriber, principal: Principal, first: SubscribeRequest): void {
    const welcome = options.welcome(first.hello);
    if (!first.subscription) throw new ReachError("INVALID_ARGUMENT", "the first frame has no `subscription`; set it");
    const { pattern, after, group } = first.subscription;
    const interest = {
      namespace: principal.namespace,
      pattern,
      ...hearingOf(principal, pattern, compileTopicPattern(pattern)),
    };
    if (group) {
      const member = new GroupMember(group, subscriber, welcome);
      member.hear(first);
      join(group.name, interest, member);
      return;
    }
    const from = after === "" ? undefined : fromCursor(after);
    const serving = new PlainSubscription(subscriber).run(readers, interest, from, welcome);
    loops.run(
      "serving a subscriber",
      serving.catch((error) => subscriber.end(error)),
    );
  }

  return {
    route: route(NoticeService, {
      async publish({ notices }, { principal, signal }) {
        const [publisher, triggers] = await Promise.all([
          options.publisherOf(principal),
          options.triggersOf(principal),
        ]);
        const tiesOf: TiesOf = (origin) => options.tiesOf(principal, origin);
        return { results: await publish(options, publisher, notices, triggers, tiesOf, signal) };
      },
      subscribe(stream, { principal, signal }) {
        if (loops.signal.aborted) throw stopping;
        const subscriber = new Subscriber(stream, signal, limits);
        subscribers.add(subscriber);
        signal.addEventListener("abort", () => subscribers.delete(subscriber));
        subscriber.onFrame = (first) => begin(subscriber, principal, first);
      },
    }),
    stop() {
      for (const subscriber of subscribers) subscriber.end(stopping);
      return loops.stop();
    },
  };
}
