// Which capabilities the model is told of. It may use no other.
import type { FoundCapability, Mesh } from "@agent-reach/sdk";
import { hasFixedValues } from "./fixed-values.ts";

export type Offer = Pick<FoundCapability, "capability" | "description" | "examples" | "inputSchema" | "outputSchema">;

const maxOffers = 16;
const maxParts = 8;
const perSearch = 8;
const widestSearch = 100;

/** A full stop or a comma counts only before a space, since names and numbers have them too. */
const partEnd =
  /[.,;:!?](?=\s)|[\n，。；：！？、]|\b(?:and|then|after that|finally)\b|然后|之后|接着|最后|并且|同时|以及|并|再/i;

/** Ranked as a whole, a request's longest part would take every place from its others. */
export function partsOfRequest(text: string): string[] {
  const parts = text.split(partEnd).filter((part) => /\p{L}/u.test(part));
  if (parts.length < 2) return [];
  const perPart = Math.ceil(parts.length / maxParts);
  return Array.from({ length: Math.ceil(parts.length / perPart) }, (_, at) =>
    parts
      .slice(at * perPart, (at + 1) * perPart)
      .join(" ")
      .trim(),
  );
}

/** A saved plan fits every request that is like its own, and would do each with the values of that one. */
async function search(mesh: Pick<Mesh, "find">, query: string): Promise<FoundCapability[]> {
  let found = await mesh.find(query, { limit: perSearch });
  if (found.length === perSearch && found.some(hasFixedValues)) found = await mesh.find(query, { limit: widestSearch });
  return found.filter((match) => !hasFixedValues(match));
}

/** The best for the whole and for each part, then the second best for each, and so on. */
export async function shortlist(mesh: Pick<Mesh, "find">, text: string): Promise<Offer[]> {
  const queries = [text, ...partsOfRequest(text)];
  const rankings = await Promise.all(queries.map((query) => search(mesh, query)));
  const offers = new Map<string, Offer>();
  for (let rank = 0; rank < perSearch; rank++) {
    for (const found of rankings.flatMap((ranking) => ranking[rank] ?? [])) {
      const { capability, description, examples, inputSchema, outputSchema } = found;
      if (offers.size < maxOffers)
        offers.set(capability, { capability, description, examples, inputSchema, outputSchema });
    }
  }
  return [...offers.values()];
}
