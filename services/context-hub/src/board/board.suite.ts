export function boardSuite(_hub) {}
