export function transferSuite(_hub) {}
