export { checkInput, refuseRemoved } from "./current.ts";
export { type ResidentOptions, startResident } from "./resident.ts";
export type { Home, Occupant, Role } from "./role.ts";
