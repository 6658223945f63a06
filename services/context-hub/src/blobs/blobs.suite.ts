export function blobsSuite(_hub) {}
