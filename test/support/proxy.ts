// A loopback TCP proxy that misbehaves as networks do.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

const HOST = "127.0.0.1";

interface Link {
  readonly client: Socket;
  readonly target: Socket;
  /** While frozen, what either side did, in order, to be passed on at the thaw. */
  held: (() => void)[] | undefined;
  lastActiveAt: number;
  /** The client hears nothing more. */
  deaf?: boolean;
}

const portOf = (target: number | string) =>
  typeof target === "number" ? target : Number(/:(\d+)(?:[/?].*)?$/.exec(target)?.[1]);

/** `target` is a port on loopback, or a `host:port` or URL that holds one. */
export async function startProxy(target: number | string) {
  let targetPort = portOf(target);
  const links = new Set<Link>();
  let freezeNew = false;
  let accepted = 0;
  let idleTimer: NodeJS.Timeout | undefined;
  let trap: { pattern: RegExp; sprung(link: Link): void } | undefined;

  // Sockets are read even while frozen: only so can we see that the target has closed its end.
  function relay(link: Link, from: Socket, to: Socket) {
    const pass = (action: () => void) => (link.held ? link.held.push(action) : action());
    from.on("data", (bytes) => {
      link.lastActiveAt = Date.now();
      if (from === link.target && link.deaf) return;
      pass(() => to.write(bytes));
      if (from === link.client && trap?.pattern.test(bytes.toString("latin1"))) {
        trap.sprung(link);
        trap = undefined;
      }
    });
    from.on("error", () => {}); // "close" follows.
    from.on("close", () => {
      pass(() => to.destroySoon());
      if (to.destroyed) links.delete(link);
    });
  }

  function whenSent(pattern: RegExp, harm: Partial<Link>) {
    return new Promise<void>((resolve) => {
      trap = { pattern, sprung: (link) => resolve(void Object.assign(link, harm)) };
    });
  }

  function cut(link: Link) {
    link.client.destroy();
    link.target.destroy();
  }

  const server = createServer({ noDelay: true }, (client) => {
    const link: Link = {
      client,
      target: connect({ host: HOST, port: targetPort, noDelay: true }),
      held: freezeNew ? [] : undefined,
      lastActiveAt: Date.now(),
    };
    accepted += 1;
    links.add(link);
    relay(link, link.client, link.target);
    relay(link, link.target, link.client);
  }).listen(0, HOST);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;

  return {
    port,
    /** The target's address in the form in which it was given, with the proxy's port. */
    url: typeof target === "number" ? `${HOST}:${port}` : target.replace(/:\d+(?=(?:[/?].*)?$)/, `:${port}`),

    /** Lets nothing through either way, not even a close. A frozen connection that is never thawed is a black hole. */
    freeze(which: "all" | "existing" | "new" = "all") {
      if (which !== "existing") freezeNew = true;
      if (which !== "new") for (const link of links) link.held ??= [];
    },

    /** Delivers what was held back, and lets traffic flow again; or only lets new connections through. */
    thaw(which: "all" | "new" = "all") {
      freezeNew = false;
      if (which === "new") return;
      for (const link of links) {
        const held = link.held ?? [];
        link.held = undefined;
        for (const action of held) action();
      }
    },

    /** Closes both ends of every connection, dropping what was held back. New connections are still accepted. */
    cut() {
      links.forEach(cut);
    },

    /** Resolves when a client has sent what `pattern` matches. */
    whenSent: (pattern: RegExp) => whenSent(pattern, {}),

    /** Resolves when a client has sent what `pattern` matches. That arrives, and no more replies on its connection do. */
    loseRepliesFrom: (pattern: RegExp) => whenSent(pattern, { deaf: true }),

    /** Resolves when a client has sent what `pattern` matches. That arrives, and then its connection is frozen. */
    freezeAt: (pattern: RegExp) => whenSent(pattern, { held: [] }),

    /** New connections go to another target, and those that are open stay where they are. */
    repoint(other: number | string) {
      targetPort = portOf(other);
    },

    /** From now on closes any connection that has carried nothing for `idleMs`, as load balancers do. */
    closeIdleAfter(idleMs: number) {
      clearInterval(idleTimer);
      idleTimer = setInterval(() => {
        for (const link of links) if (Date.now() - link.lastActiveAt >= idleMs) cut(link);
      }, idleMs / 10);
    },

    /** How many connections the target has not closed. */
    openAtTarget: () => [...links].filter((link) => !link.target.destroyed).length,

    /** How many connections clients have made in all. */
    accepted: () => accepted,

    async close() {
      clearInterval(idleTimer);
      links.forEach(cut);
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
