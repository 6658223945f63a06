export function assemblySuite(_hub) {}
