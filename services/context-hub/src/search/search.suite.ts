export function searchSuite(_hub) {}
