import { releaseVersion } from "@agent-reach/protocol";
import { gauge, type Metric } from "@agent-reach/service-kit";

/** Gives why the process cannot do its work, if it cannot. Anybody may read that, so it names no address. */
type Check = () => Promise<string | undefined> | string | undefined;

const serverNames = { redis: "Redis", nats: "NATS", postgres: "Postgres" };

/** How one process stands. Its parts add what they know as they start. */
export class Monitor {
  readonly #service: string;
  readonly #servers = new Map<keyof typeof serverNames, { ready(): boolean }>();
  readonly #checks: Check[] = [];
  readonly #sources: (() => Promise<Metric[]> | Metric[])[] = [];
  phase: "starting" | "running" | "stopping" = "starting";

  constructor(service: string) {
    this.#service = service;
  }

  needs<Driver extends { ready(): boolean }>(server: keyof typeof serverNames, driver: Driver): Driver {
    this.#servers.set(server, driver);
    return driver;
  }

  checks(check: Check): void {
    this.#checks.push(check);
  }

  reads(source: () => Promise<Metric[]> | Metric[]): void {
    this.#sources.push(source);
  }

  async whyNotReady(): Promise<string | undefined> {
    if (this.phase !== "running") return `it is ${this.phase}`;
    const away = [...this.#servers].filter(([, driver]) => !driver.ready()).map(([server]) => serverNames[server]);
    if (away.length > 0) return `it cannot use ${away.join(" or ")}; its log says why`;
    return (await Promise.all(this.#checks.map((check) => check()))).find((cause) => cause !== undefined);
  }

  async metrics(): Promise<Metric[]> {
    const [cause, ...others] = await Promise.all([this.whyNotReady(), ...this.#sources.map((source) => source())]);
    const service = this.#service;
    return [
      gauge("reach_build_info", "Always 1.", [{ labels: { service, version: releaseVersion }, value: 1 }]),
      gauge("reach_ready", "1 while /readyz answers 200.", [{ labels: { service }, value: Number(!cause) }]),
      gauge(
        "reach_server_up",
        "1 while this process can use that server.",
        [...this.#servers].map(([server, driver]) => ({ labels: { server }, value: Number(driver.ready()) })),
      ),
      ...others.flat(),
    ];
  }
}
