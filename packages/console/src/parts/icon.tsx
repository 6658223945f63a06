import type { ReactNode } from "react";

const ring = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** Strokes on a grid of 16. */
const shapes = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  agents: `M3 5.5h10v7.5H3zM8 5.5V3M6 8.5v1.2M10 8.5v1.2${ring(8, 2.3, 0.7)}`,
  capabilities: "M9 1.5 3 9.2h4.5L7 14.5l6-7.7H8.5z",
  tasks: "M6.5 4H14M6.5 8H14M6.5 12H14M2 4l1 1 1.5-2M2 8l1 1 1.5-2M2.5 12h1.5",
  traces: "M2 3.5h8M4.5 8H12M8 12.5h6",
  context: `${ring(4, 3.5, 1.7)}${ring(4, 12.5, 1.7)}${ring(12, 5.5, 1.7)}M4 5.2v5.6M12 7.2c0 3-8 1-8 3.6`,
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.7h3l1-1.7H14",
  admin: "M8 1.7 13.2 3.5v4.3c0 3.2-2.2 5.3-5.2 6.5-3-1.2-5.2-3.3-5.2-6.5V3.5z",
  person: `${ring(8, 5, 2.7)}M2.8 14c.4-5 10-5 10.4 0`,
  system: "M2 3h12v8H2zM5.5 14h5M8 11v3",
  light: `${ring(8, 8, 2.7)}M8 1.5v1.3M8 13.2v1.3M1.5 8h1.3M13.2 8h1.3M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9`,
  dark: "M13.5 9.7A6 6 0 0 1 6.3 2.5a6 6 0 1 0 7.2 7.2z",
  good: "M3.5 8.5l3 3 6-7",
  bad: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  warn: `${ring(8, 8, 5.5)}M8 5v3.2l2 1.3`,
  info: "M5.5 3.8v8.4L12.3 8z",
  detour: "M6 3.5 3 6.5l3 3M3 6.5h6.5a3 3 0 0 1 0 6H7",
  plain: "M4.5 8h7",
  alert: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  open: "M4.5 6.5 8 10l3.5-3.5",
  closed: "M6.5 4.5 10 8l-3.5 3.5",
};

export type IconName = keyof typeof shapes;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={shapes[name]} />
    </svg>
  );
}
