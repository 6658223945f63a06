import type { Connection } from "../connection/connection.ts";

export type Config = object;
export type ConfigChange = object;
export type ConfigFile = object;
export type ConfigVersion = object;
export type Configuration = object;

export function configuration(_connection: Connection): Configuration {
  return {};
}
