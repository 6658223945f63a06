import { Retention } from "@agent-reach/protocol/context";
import type { Migration } from "@agent-reach/sql";

export interface CleanUpTables {
  /**
   * The entries that clean-up has yet to look at. Every entry that is due is here, or has a child whose removal will
   * put it here, or is in a closed project that is still being queued. So what stays for a descendant costs nothing.
   */
  clean_up_queue: {
    namespace: string;
    id: string;
    look_at_ms: number;
    /** How many looks have found it in use. */
    times_held: number;
  };
}

// A close takes its project's lock alone, so each writer either commits before it, and is found among the project's
// entries, or sees it here. Projects share 64 locks, so that one call cannot fill the server's table of them.
export const cleanUpSchema: Migration = `
  create table clean_up_queue (
    look_at_ms int8 not null,
    times_held int4 not null default 0,
    namespace text collate "C" not null,
    id text collate "C" not null,
    primary key (id, namespace)
  );
  create index clean_up_queue_by_time on clean_up_queue (namespace, look_at_ms);
  create index context_entries_kept_with_project on context_entries (project, namespace, seq)
    where retention = ${Retention.PROJECT};

  create function project_lock(namespace text, project text) returns int8 language sql stable
    return hashtextextended(current_schema || ':projects:' || namespace, hashtext(project) & 63);

  create function queue_for_clean_up() returns trigger language plpgsql as $$
  declare
    due_at_ms int8 := new.expires_at_ms;
  begin
    if new.retention = ${Retention.PROJECT} then
      perform pg_advisory_xact_lock_shared(project_lock(new.namespace, new.project));
      select closed_at_ms into due_at_ms from closed_projects where namespace = new.namespace and name = new.project;
    end if;
    if due_at_ms is not null then
      insert into clean_up_queue (namespace, id, look_at_ms) values (new.namespace, new.id, due_at_ms)
      on conflict (id, namespace) do update set look_at_ms = due_at_ms, times_held = 0;
    end if;
    return null;
  end $$;
  create trigger queue_for_clean_up after insert on context_entries
    for each row when (new.retention <> ${Retention.PERMANENT}) execute function queue_for_clean_up()`;
