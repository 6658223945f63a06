export { type ConfirmationParts, confirmed } from "./confirmation.ts";
export { readGatewayUrl } from "./gateway-url.ts";
