// A tool's result as a task's output.
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";

/** Its structured content, or else its text; or, if it has more than those, a list of its parts. */
export function outputOf({ content, structuredContent }: CallToolResult, hasSchema: boolean): unknown {
  const isText = content.every(({ type }) => type === "text");
  if (structuredContent !== undefined && (hasSchema || isText)) return structuredContent;
  if (isText) return content.length > 0 ? textOf(content) : null;
  const parts = content.map(partOf);
  return structuredContent === undefined ? parts : [...parts, structuredContent];
}

export function textOf(content: readonly ContentBlock[]): string {
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

/** Bytes become a file, which the mesh passes by reference. */
function partOf(block: ContentBlock): unknown {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return fileOf(block.data, `${block.type}.${/\/(\w+)/.exec(block.mimeType)?.[1] ?? "bin"}`, block.mimeType);
    case "resource": {
      const { resource } = block;
      if (!("blob" in resource)) return { uri: resource.uri, mimeType: resource.mimeType, text: resource.text };
      return fileOf(
        resource.blob,
        /[\w.-]{1,100}$/.exec(resource.uri.slice(-100))?.[0] ?? "resource",
        resource.mimeType,
      );
    }
    default: {
      const { uri, name, description, mimeType } = block;
      return { uri, name, description, mimeType };
    }
  }
}

function fileOf(base64: string, name: string, type = ""): File {
  return new File([Buffer.from(base64, "base64")], name, { type });
}
