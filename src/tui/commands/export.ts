/** /export. */
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { errorCode, Failure } from "../../base/errors.ts";
import { dim } from "../draw/style.ts";
import type { CommandContext } from "./context.ts";

export async function exportSession({ ui }: CommandContext, argument: string): Promise<void> {
  const sessionId = ui.requireSession("export");
  const path = resolve(ui.environment?.folder ?? ".", argument || `divisi-${sessionId}.md`);
  const { text } = await ui.client.query("divisi/export", {
    sessionId,
    format: /\.html?$/i.test(path) ? "html" : "markdown",
  });
  try {
    writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    throw errorCode(error) === "EEXIST"
      ? new Failure("usage", `${path} exists, and is not overwritten. Name another file.`)
      : error;
  }
  ui.conversation.say(`Wrote ${path}`, dim);
}
