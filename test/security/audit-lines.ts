export async function all(lines) {
  const found = [];
  for await (const line of lines) found.push(line);
  return found;
}
