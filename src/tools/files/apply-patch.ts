import * as z from "zod/mini";
import type { FileContext } from "../file-context.ts";
import type { Tool } from "../tool.ts";
import { defineFileTool } from "./file-tool.ts";

export const applyPatch: Tool<FileContext> = defineFileTool({
  name: "apply_patch",
  kind: "write",
  description: [
    "Change files, all or none. Give each hunk enough context to fit one place.",
    "*** Begin Patch",
    "*** Update File: PATH",
    "*** Move to: PATH (optional)",
    "@@ a line above (optional)",
    " context",
    "-old",
    "+new",
    "*** Add File: PATH",
    "+line",
    "*** Delete File: PATH",
    "*** End Patch",
  ].join("\n"),
  input: () => z.object({ input: z.string() }),
  run: async ({ input }, context) => (await import("./patch.ts")).applyPatchText(input, context),
});
