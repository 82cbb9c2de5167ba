import { Failure } from "../base/errors.ts";
import { readStdin } from "./io.ts";
import { sessionNamed } from "./locate.ts";
import type { Flags } from "./session/configure.ts";
import { runTurn } from "./turn.ts";

interface ReviewFlags extends Flags {
  base?: string;
  focus?: string;
  role?: string;
  continue?: boolean;
  resume?: string;
  json?: boolean;
}

export async function review(wanted: string | undefined, flags: ReviewFlags): Promise<number> {
  const { base, focus, role, json } = flags;
  const subject = wanted === "-" ? { patch: await readStdin() } : { target: wanted, base };
  if (subject.patch?.trim() === "")
    throw new Failure("usage", "The diff on stdin is empty, so there is nothing to review.");
  return runTurn({
    id: flags.continue || flags.resume !== undefined ? sessionNamed(flags.resume).id : undefined,
    json,
    flags,
    needs: { model: true, commands: true },
    begin: (client, sessionId) => client.command("divisi/review", { sessionId, ...subject, focus, role }),
  });
}
