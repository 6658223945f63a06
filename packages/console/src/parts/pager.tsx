import type { ReactNode } from "react";
import { hrefWith, usePlace } from "../shell/place.ts";

/** For a list that the mesh gives a page at a time. The browser's Back goes to the page before. */
export function Pager({ next }: { next: string | undefined }): ReactNode {
  const { page } = usePlace().query;
  if (!page && !next) return null;
  const toTop = (): void => scrollTo(0, 0);
  return (
    <nav className="pager" aria-label="Pages of the list">
      {page && (
        <a className="button" href={hrefWith({ page: undefined })} onClick={toTop}>
          First page
        </a>
      )}
      {next && (
        <a className="button" href={hrefWith({ page: next })} onClick={toTop}>
          Next page
        </a>
      )}
    </nav>
  );
}
