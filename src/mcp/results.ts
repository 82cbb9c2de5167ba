/** Turns what a server sent into plain data. */
import type { ContentBlock, GetPromptResult, ReadResourceResult } from "@modelcontextprotocol/client";
import type { McpResult } from "./types.ts";

type Block = McpResult["blocks"][number];

function binary(base64: string, mediaType = "application/octet-stream"): Block {
  // The type is shown unfiltered, so it must not be a place for the server's data.
  const isPlain = /^[a-z]{1,20}\/[\w.+-]{1,80}$/i.test(mediaType);
  return {
    type: "binary",
    mediaType: isPlain ? mediaType : "application/octet-stream",
    bytes: Buffer.byteLength(base64, "base64"),
  };
}

export function resourceBlock(contents: ReadResourceResult["contents"][number]): Block {
  return "text" in contents ? { type: "text", text: contents.text } : binary(contents.blob, contents.mimeType);
}

export function contentBlock(content: ContentBlock): Block {
  switch (content.type) {
    case "text":
      return { type: "text", text: content.text };
    case "image":
    case "audio":
      return binary(content.data, content.mimeType);
    case "resource":
      return resourceBlock(content.resource);
    case "resource_link": {
      const { type: _, icons: __, _meta, ...link } = content;
      return { type: "link", link };
    }
  }
}

export function promptText({ messages }: GetPromptResult): string {
  const hasReplies = messages.some(({ role }) => role !== "user");
  const texts = messages.map(({ role, content }) => {
    const block = contentBlock(content);
    const label = hasReplies ? `${role}: ` : "";
    if (block.type === "text") return label + block.text;
    return label + (block.type === "link" ? `[${block.link.uri}]` : `[${block.mediaType}, ${block.bytes} bytes]`);
  });
  return texts.join("\n\n");
}
