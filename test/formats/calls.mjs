// A fixture lists calls of the SDK with what each must give, so every version is held to the one that wrote it.

/** A call is a chain of members and argument lists: `["task", [id], "get", []]` is `mesh.task(id).get()`. */
export async function perform(mesh, chain) {
  let [owner, value] = [undefined, mesh];
  for (const link of chain) {
    [owner, value] = Array.isArray(link) ? [undefined, await value.apply(owner, link)] : [value, value[link]];
  }
  return JSON.parse(JSON.stringify((await plain(value)) ?? null));
}

async function plain(value) {
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  if (value instanceof Blob) return { name: value.name, type: value.type, text: await value.text() };
  if (value[Symbol.asyncIterator] || Array.isArray(value)) {
    const items = [];
    for await (const item of value) items.push(await plain(item));
    return items;
  }
  const members = Object.entries(value instanceof Error ? { ...value, message: value.message } : value);
  return Object.fromEntries(await Promise.all(members.map(async ([name, member]) => [name, await plain(member)])));
}
