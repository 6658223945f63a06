import { inspect } from "node:util";

const shown = (given) => inspect(given, { depth: 20, showHidden: true, maxStringLength: null });

/** Gives all that a module is handed as the output. */
export default {
  request: (...given) => ({ ...given[0], seen: shown(given) }),
  response: (...given) => shown(given),
};
