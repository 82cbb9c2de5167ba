import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { Failure } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import { plural } from "../../base/text.ts";
import type { FileContext } from "../file-context.ts";
import type { Tool, ToolResult } from "../tool.ts";
import { inTurn, loadWhole, TRACKED_BYTES_MAX } from "./disk.ts";
import { decode, encode, inFormatOf, requireWellFormed } from "./encoding.ts";
import { defineFileTool } from "./file-tool.ts";
import { type Target, targetToWrite } from "./target.ts";

function countLines(text: string): number {
  return text.split("\n").length - (text === "" || text.endsWith("\n") ? 1 : 0);
}

async function write(target: Target, content: string, context: FileContext): Promise<ToolResult> {
  const { name, path, hostPath } = target;
  const oldBytes = existsSync(hostPath) ? await loadWhole(target, TRACKED_BYTES_MAX, context.signal) : undefined;
  const seen = context.seen[path];
  if (oldBytes && seen !== undefined && seen !== digest(oldBytes)) {
    throw new Failure(
      "failed",
      `${name} has changed since you last read it, and writing would discard that change. Read it again first.`,
    );
  }
  const old = oldBytes && decode(oldBytes);
  if (old && old.encoding !== "utf-8" && content.includes("\ufffd")) {
    throw new Failure(
      "failed",
      `${name} is not UTF-8, and content holds \ufffd where its real characters would be lost. ` +
        "Edit single lines, which keeps the other bytes, or convert the file with iconv first.",
    );
  }
  const bytes = old ? encode(inFormatOf(old, content)) : Buffer.from(content);
  const isUnchanged = oldBytes?.equals(bytes) === true;
  context.signal.throwIfAborted();
  if (!isUnchanged) await context.writeFile(hostPath, bytes);
  const conversion = old?.encoding === "legacy" ? " It was in another encoding and is now UTF-8." : "";
  const text = isUnchanged
    ? `${name} already has this content.`
    : `${oldBytes ? "Replaced" : "Created"} ${name} (${plural(countLines(content), "line")}).${conversion}`;
  return { text, seen: { [path]: digest(bytes) }, touched: path };
}

export const writeFile: Tool<FileContext> = defineFileTool({
  name: "write_file",
  kind: "write",
  description: "Create a file, with any missing folders, or replace all of its content.",
  input: () => z.object({ path: z.string(), content: z.string() }),
  async run({ path, content }, context) {
    const target = await targetToWrite(context, path);
    requireWellFormed("content", content);
    return inTurn(target.hostPath, () => write(target, content, context));
  },
});
