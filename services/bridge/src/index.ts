export { startBridge } from "./bridge.ts";
export { checkAlertWebhook } from "./webhooks/alert-webhook.ts";
