/**
 * Declares capabilities, so that calls to them are typed. `reach types` writes such a declaration:
 *
 * ```ts
 * declare module "agent-reach" {
 *   interface Capabilities {
 *     "text.clean": { input: { text: string }; output: { text: string } };
 *   }
 * }
 * ```
 */
// biome-ignore lint/suspicious/noEmptyInterface: users augment it, which a type alias does not allow
export interface Capabilities {}

/** Any name will do; editors suggest the declared ones. */
export type CapabilityName = (keyof Capabilities & string) | (string & {});

type Declared<Name, Side> = Name extends keyof Capabilities
  ? Side extends keyof Capabilities[Name]
    ? Capabilities[Name][Side]
    : unknown
  : unknown;

export type InputOf<Name> = Declared<Name, "input">;
export type OutputOf<Name> = Declared<Name, "output">;
