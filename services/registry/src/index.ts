export { type RegistryOptions, startRegistry } from "./registry.ts";
