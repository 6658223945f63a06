import { readFileSync } from "node:fs";

/** The kernel's own high-water mark of a process's resident memory, so no peak falls between samples. */
export function peakMbOf({ pid }) {
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024e-6;
}
