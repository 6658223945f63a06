/** What an instance's process uses, each from 0 to 1. */
export interface Vitals {
  cpu: number;
  memory: number;
}

/** An instance can send any double, and one NaN would spoil every comparison of scores. */
export function vitalsOf({ cpu, memory }: Vitals): Vitals {
  return { cpu: shareOf(cpu), memory: shareOf(memory) };
}

function shareOf(value: number): number {
  return value > 0 ? Math.min(1, value) : 0;
}
