import { existsSync, readFileSync } from "node:fs";
import { PermanentError } from "@agent-reach/sdk";
import { expect, test } from "vitest";
import { runScript } from "./run-script.ts";

function run(script, options = {}) {
  const defaults = { input: "null", env: process.env, signal: new AbortController().signal, onStderr() {} };
  return runScript({ command: "sh", args: ["-c", script], ...defaults, ...options });
}

/** A zombie has ended, whether or not anything collects it. */
function isRunning(pid) {
  try {
    process.kill(Number(pid), 0);
    return !(existsSync("/proc") && readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z "));
  } catch {
    return false;
  }
}

test("JSON goes in and comes out unchanged", async () => {
  const input = '[18446744073709551617, 1.0, "中"]';
  expect(await run("cat", { input })).toBe(input);
});

test("no output is null, and the input need not be read", async () => {
  expect(await run("true", { input: JSON.stringify("x".repeat(500_000)) })).toBe("null");
});

test("arguments reach the program with no shell between", async () => {
  expect(await run("", { command: "echo", args: ['"$HOME; *"'] })).toBe('"$HOME; *"');
});

test("a failure gives the exit code and the end of stderr, and can be retried", async () => {
  const error = await run("seq 100000 >&2; exit 3").catch((thrown) => thrown);
  expect(error.message).toMatch(/^"sh" exited with code 3:\n[\d\n]{1990,2000}$/);
  expect(error.message).toMatch(/100000$/);
  expect(error).not.toBeInstanceOf(PermanentError);
  await expect(run("kill -9 $$")).rejects.toThrow("was killed by SIGKILL");
});

test("output that is not JSON fails for good", async () => {
  const error = await run("echo hello").catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PermanentError);
  expect(error.code).toBe("INVALID_OUTPUT");
  expect(error.message).toContain('printed "hello\\n", which is not JSON');
});

test("endless output is cut off", async () => {
  await expect(run("yes")).rejects.toMatchObject({ reason: "TOO_LARGE" });
});

test("a program that cannot start says so", async () => {
  await expect(run("", { command: "./no-such-program" })).rejects.toThrow('cannot start "./no-such-program"');
});

test("what a script leaves in the background ends with it", async () => {
  const pid = await run("sleep 600 & echo $!");
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test("an abort kills the whole group, even if it ignores SIGTERM", async () => {
  const abort = new AbortController();
  let pid = "";
  const ended = run("trap '' TERM; sleep 600 & echo $! >&2; wait", {
    signal: abort.signal,
    onStderr: (text) => (pid = text.trim()),
  });
  await expect.poll(() => pid !== "" && isRunning(pid)).toBe(true);
  abort.abort(new Error("no longer wanted"));
  await expect(ended).rejects.toThrow();
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test("a daemon that keeps the pipes does not hold up the result", async () => {
  const script = `const { pid } = child_process.spawn("sleep", ["600"], { detached: true, stdio: "inherit" });
    fs.writeSync(1, String(pid)); process.exit()`;
  const pid = await run("", { command: process.execPath, args: ["-e", script] });
  expect(isRunning(pid)).toBe(true);
  process.kill(Number(pid));
});
