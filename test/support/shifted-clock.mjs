// For `node --import`, with `?ms=N` after its URL: moves this process's wall clock by that much.
const shiftMs = Number(new URL(import.meta.url).searchParams.get("ms"));
const trueNow = Date.now;

Date.now = () => trueNow() + shiftMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [Date.now()], newTarget),
});
Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + shiftMs });

console.error(`the time is ${new Date().toISOString()}`);
