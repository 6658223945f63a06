// Every pairing of our SDKs; or, given a driver, those of that one with itself and with TypeScript.
import { definePairing } from "./suite.ts";

const given = process.env.REACH_TEST_DRIVER;
const sdks = given ? ["yours", "typescript"] : ["typescript", "python-async", "python-blocking"];
for (const caller of sdks) {
  for (const agent of sdks) if (!given || [caller, agent].includes("yours")) definePairing(caller, agent);
}
