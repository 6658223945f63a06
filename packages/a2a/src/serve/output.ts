// How a task's output becomes artifacts.
import { Artifact, Message, type Part } from "@a2a-js/sdk";
import { isObject } from "@agent-reach/protocol";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { filePart, isWirePart, textPart, valuePart } from "../parts.ts";

export interface Result {
  artifacts: Artifact[];
  /** The parts of the message with which a handler chose to reply. */
  reply?: Part[] | undefined;
}

/** Deltas are streamed under this id too, so that the output replaces them. */
export const outputId = "output";

export function outputArtifact(parts: Part[]): Artifact {
  return { ...Artifact.fromJSON({ artifactId: outputId }), parts };
}

export async function resultOf({ text, attachments }: JsonText, takesJson: boolean): Promise<Result> {
  const value: unknown = JSON.parse(text);
  const spelled = attachments.length === 0 ? spelledOut(value) : undefined;
  if (spelled) return spelled;
  const files = await Promise.all(
    attachments.map(async ({ pointer, value: bytes }) => ({ ...(await filePart(bytes)), metadata: { pointer } })),
  );
  const parts = [...partsOf(value, takesJson), ...files];
  return { artifacts: parts.length > 0 ? [outputArtifact(parts)] : [] };
}

/** The words of `{ text }` are a text part, so that a client that shows only text has something to show. */
export function partsOf(value: unknown, takesJson: boolean): Part[] {
  if (value === null) return [];
  if (!isObject(value) || typeof value.text !== "string") return [valuePart(value, takesJson)];
  const whole = Object.keys(value).length > 1 ? [valuePart(value, takesJson)] : [];
  return takesJson || whole.length === 0 ? [textPart(value.text), ...whole] : whole;
}

/** A handler that knows A2A may return `{ a2a: { artifacts, message } }` in the protocol's own JSON. */
function spelledOut(value: unknown): Result | undefined {
  if (!isObject(value) || !isObject(value.a2a) || Object.keys(value).length > 1) return undefined;
  const { artifacts = [], message, ...rest } = value.a2a;
  if (!Array.isArray(artifacts) || Object.keys(rest).length > 0) return undefined;
  const all = message === undefined ? artifacts : [...artifacts, message];
  if (all.length === 0 || !all.every(hasParts)) return undefined;
  return {
    artifacts: artifacts.map((one, at) =>
      Artifact.fromJSON({ artifactId: at ? `${outputId}-${at + 1}` : outputId, ...one }),
    ),
    reply: message === undefined ? undefined : Message.fromJSON(message).parts,
  };
}

function hasParts(holder: unknown): boolean {
  return isObject(holder) && Array.isArray(holder.parts) && holder.parts.length > 0 && holder.parts.every(isWirePart);
}
