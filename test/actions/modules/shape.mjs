/** @type {import("agent-reach").Middleware} */
export default {
  request: (input, { options }) => ({ ...input, ...options }),
  response({ status, output }, { action, caller }) {
    if (output.refused) throw Object.assign(new Error(`refused for ${output.refused}`), { code: "REFUSED" });
    return { status, action, caller, sent: output, next: output.id + 1n };
  },
};
