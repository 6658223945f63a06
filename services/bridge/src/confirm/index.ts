export { type ConfirmationParts, confirmed } from "./confirmation.ts";
