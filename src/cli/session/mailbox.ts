/** How one command line asks another, which is running a workflow, to pause it or to retry an item. */

import * as fs from "node:fs";
import { join } from "node:path";
import { Failure, unlessMissing } from "../../base/errors.ts";
import { namesInFolder } from "../../base/files.ts";
import { runFolder } from "../../workspace/project.ts";
import { userFolders } from "../locate.ts";

const POLL_MS = 200;
const WAIT_MS = 10_000;

export type Letter = { method: "divisi/workflow/pause" } | { method: "divisi/workflow/resume"; item?: string };

/** No sandboxed command can write here, and it goes when the session closes. */
const mailboxOf = (session: string): string => join(runFolder(userFolders(), session), "mailbox");

/** Resolves once the other process has taken it. */
export async function postLetter(session: string, letter: Letter): Promise<void> {
  const client = (await (await import("../background/host-client.ts")).findHost())?.client;
  const { sessions = [] } = (await client?.query("divisi/host/status", {})) ?? {};
  const { method, ...more } = letter;
  if (client && sessions.some(({ sessionId }) => sessionId === session))
    return void (await client.command(method, { sessionId: session, ...more }));
  const path = join(mailboxOf(session), `${Date.now()}-${crypto.randomUUID()}`);
  fs.mkdirSync(mailboxOf(session), { recursive: true, mode: 0o700 });
  fs.writeFileSync(path, JSON.stringify(letter));
  fs.renameSync(path, `${path}.json`);
  for (let waited = 0; fs.existsSync(`${path}.json`); waited += POLL_MS) {
    await Bun.sleep(POLL_MS);
    if (waited < WAIT_MS) continue;
    fs.rmSync(`${path}.json`, { force: true });
    throw new Failure("inUse", `Session ${session} did not answer. If it is open in a terminal, use /workflow there.`);
  }
}

/** Returns the function that stops watching. */
export function watchMailbox(session: string, onLetter: (letter: Letter) => void): () => void {
  const folder = mailboxOf(session);
  const timer = setInterval(() => {
    for (const name of namesInFolder(folder)
      .filter((each) => each.endsWith(".json"))
      .sort()) {
      const text = unlessMissing(() => fs.readFileSync(join(folder, name), "utf8"));
      fs.rmSync(join(folder, name), { force: true });
      if (text) onLetter(JSON.parse(text));
    }
  }, POLL_MS);
  return () => clearInterval(timer);
}
