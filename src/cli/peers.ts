/** `divisi peers` and `divisi send`. */

import { EXIT, Failure } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import { listPeers, sendToPeer } from "../host/peers/calls.ts";
import { MESSAGE_CHARS_MAX } from "../host/peers/limits.ts";
import type { Sender } from "../host/peers/shapes.ts";
import { projectId } from "../workspace/project.ts";
import { inform, print, printJson, readStdin } from "./io.ts";
import { userFolders } from "./locate.ts";
import { repositoryAt } from "./repository-at.ts";

async function thisShell(): Promise<Sender> {
  const folder = process.cwd();
  const project = await repositoryAt(folder).then(projectId, () => "");
  return { id: `shell:${digest(folder, 12)}`, folder, project };
}

export async function peers({ json }: { json?: boolean }): Promise<number> {
  const open = await listPeers(userFolders(), await thisShell());
  if (json) printJson(open, 2);
  else if (open.length === 0) inform("No session is open.");
  else
    for (const { id, name, folder, branch, task, busy } of open)
      print(
        [id, name, busy ? "working" : "idle", `${folder}${branch ? ` (${branch})` : ""}`, task]
          .filter(Boolean)
          .join("  "),
      );
  return EXIT.done;
}

export async function send(to: string, words: string[], { json }: { json?: boolean }): Promise<number> {
  const text = words.join(" ") === "-" ? await readStdin() : words.join(" ");
  if (!text.trim()) throw new Failure("usage", "The message is empty. Say something, or give - to read it from stdin.");
  if (text.length > MESSAGE_CHARS_MAX)
    throw new Failure(
      "usage",
      `A message may have ${MESSAGE_CHARS_MAX} characters, and this has ${text.length}. Put the rest in a file, and name that.`,
    );
  const receipt = await sendToPeer(userFolders(), await thisShell(), to, { text }, "divisi peers");
  if (json) printJson(receipt);
  else inform(receipt.text);
  return receipt.status === "refused" ? EXIT.failed : EXIT.done;
}
