import { type ReactNode, useEffect, useId, useRef } from "react";
import { arriveAt } from "../shell/bearings.ts";
import { href, usePlace } from "../shell/place.ts";
import { compact } from "./format.ts";

interface PageProps {
  title: string;
  /** The list that it is one of. */
  under?: [title: string, path: string];
  /** Beside the title. */
  status?: ReactNode;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, under, status, lead, actions, children }: PageProps): ReactNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Agent-Reach`;
  }, [title]);
  useEffect(() => arriveAt(heading.current), []);
  return (
    <>
      <div className="heading">
        <div className="words">
          {under && (
            <a className="under" href={href(under[1])}>
              ‹ {under[0]}
            </a>
          )}
          <div className="title">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {status}
          </div>
          {lead && <p className="muted">{lead}</p>}
        </div>
        {actions && <div className="buttons">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Panel({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id}>
      <div className="panel-heading">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** The views that share one page. */
export function Tabs({ tabs }: { tabs: [title: string, path: string, count?: number | undefined][] }): ReactNode {
  const { path: current } = usePlace();
  return (
    <nav className="tabs" aria-label="Views">
      {tabs.map(([title, path, count]) => (
        <a key={path} href={href(path)} aria-current={path === current ? "page" : undefined}>
          {title} {!!count && <span className="count plain">{compact(count)}</span>}
        </a>
      ))}
    </nav>
  );
}

/** Those that have no value are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const shown = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl className="facts">
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
