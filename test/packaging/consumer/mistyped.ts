import { connect } from "agent-reach";

const mesh = await connect({ url: 8478 });
export const length: number = await mesh.call("not.declared", {});
