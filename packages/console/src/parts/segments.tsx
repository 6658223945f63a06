import type { ReactNode } from "react";
import { hrefWith } from "../shell/place.ts";

interface ChoiceProps {
  label: string;
  /** In the view's address. */
  name: string;
  current: string;
  choices: Record<string, string>;
}

/** One of a few ways to show the same view. */
export function Segments({ label, name, current, choices }: ChoiceProps): ReactNode {
  return (
    <nav className="segments" aria-label={label}>
      {Object.entries(choices).map(([value, title]) => (
        <a key={value} href={hrefWith({ [name]: value })} aria-current={value === current ? "true" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
