export function cleanUpSuite(_hub) {}
