import { expect, test } from "vitest";
import { readPostgresUrl } from "./postgres-url.ts";

const none = { ca: undefined, cert: undefined, key: undefined };

test.each([
  ["postgres://me:p%40ss,@db/reach", "db:5432/reach"],
  ["postgresql://me:p@ss@a:1, [::1]:2,c/reach?target_session_attrs=read-write", "a:1,[::1]:2,c:5432/reach"],
  ["postgres://me@/reach?host=/run/postgresql", "/run/postgresql:5432/reach"],
  ["postgres://%2Frun%2Fpostgresql/reach?password=ss", "/run/postgresql:5432/reach"],
])("%s is named %s", (url, name) => {
  expect(readPostgresUrl(url, undefined).name).toBe(`Postgres at ${name}`);
});

test.each([
  ["postgres://me:hunter#2@db/reach", "is not a URL"],
  ["postgres://hunter:12/34@db/reach", "is not a URL"],
  ["postgres://hunter:12?34@db/reach", "is not a URL"],
  ["postgres://me:hunter%@db/reach", "is not a URL"],
  ["postgres://me:hunter@a,b:port/reach", "is not a URL"],
  ["postgres://me:hunter@a/reach,postgres://me:hunter@b/reach", "list several hosts as"],
  ["postgres://db/reach?host=a,b", "several hosts in host="],
  ["postgres://db/reach?sslmode=on", 'sslmode "on"; give one of disable, allow'],
  ["postgres://db/reach?sslmode=verify-ca", "no private authority"],
  ["postgres://db/reach?sslmode=require&sslrootcert=system", "no private authority"],
  ["postgres://db/reach?sslrootcert=/no/such/file", 'sslrootcert ("/no/such/file") cannot be read'],
  [`postgres://db/reach?sslcert=${import.meta.filename}`, "a certificate needs its key"],
  ["postgres://db/reach?sslpassword=hunter", "sslpassword, which is not supported"],
  ["postgres://db/reach?channel_binding=require", "cannot be enforced"],
  ["postgres://db/reach?target_session_attrs=standby", "every service writes"],
  ["postgres://db/reach?sslmode=prefer", "can go without TLS", { ...none, ca: "pem" }],
  ["postgres://db/reach?sslrootcert=ca.crt", "REACH_POSTGRES_TLS_CA is set too", { ...none, ca: "pem" }],
])("%s is refused: %s", (url, complaint, tls = undefined) => {
  expect(() => readPostgresUrl(url, tls)).toThrow(complaint);
  expect(() => readPostgresUrl(url, tls)).toThrow(/^REACH_POSTGRES_URL\b(?!.*hunter)/);
});
