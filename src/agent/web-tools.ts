import * as z from "zod/mini";
import { wholeNumber } from "../tools/files/file-tool.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import type { ToolContext } from "./effect.ts";

const webFetch = defineTool({
  name: "web_fetch",
  kind: "read",
  description: "Get a web page as Markdown. A long one comes in parts.",
  input: () => z.object({ url: z.string(), offset: z.optional(wholeNumber(0)) }),
  run: async ({ url, offset = 0 }, context: ToolContext) =>
    (await import("./web-fetch.ts")).webFetch(url, offset, context),
});

export const WEB_TOOLS: Tool<ToolContext>[] = [webFetch];
