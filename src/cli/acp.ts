/** Serves an editor on stdio, with a host in the same process. */
import { version } from "../../package.json";
import { LOGIN_VARIABLE, serveEditor } from "../acp/agent.ts";
import { EXIT } from "../base/errors.ts";
import { Host } from "../host/server/host.ts";
import { Client } from "../protocol/client.ts";
import { toFailure } from "./failure.ts";
import { onInterrupt } from "./interrupt.ts";
import { inform, isTerminal, STDOUT, write } from "./io.ts";
import type { Flags } from "./session/configure.ts";
import { createPlatform } from "./session/platform.ts";

export async function acp(flags: Flags): Promise<number> {
  if (process.env[LOGIN_VARIABLE]) return (await import("./interactive.ts")).interactiveLogin(flags);
  if (isTerminal(0)) inform("This is for an editor to start: it speaks the Agent Client Protocol. Ctrl-D ends it.");
  // Stdout is the editor's, and libraries print.
  console.log = console.info = console.debug = console.error;
  const host = new Host(
    createPlatform({ flags, needs: { model: true, commands: true }, isFinishing: true, isInteractive: true }),
  );
  const stop = Promise.withResolvers<void>();
  let code: number = EXIT.done;
  const stopListening = onInterrupt(() => {
    code = EXIT.interrupted;
    stop.resolve();
  });
  try {
    await serveEditor({
      client: new Client(host.connect),
      version,
      input: Bun.stdin.stream(),
      write: (line) => write(STDOUT, line),
      explain: toFailure,
      stop: stop.promise,
    });
  } finally {
    await host.close();
    stopListening();
  }
  return code;
}
