/** Starts the terminal interface, with a host in the same process. */

import { join } from "node:path";
import { version } from "../../package.json";
import { EXIT, Failure, messageOf } from "../base/errors.ts";
import { letOthersRun, within } from "../base/wait.ts";
import type { Host } from "../host/server/host.ts";
import { Client } from "../protocol/client.ts";
import type { Message } from "../protocol/rpc.ts";
import { App, type AppOptions } from "../tui/app.ts";
import type { Joined } from "./background/host-client.ts";
import { onInterrupt } from "./interrupt.ts";
import { hasTerminal, inform } from "./io.ts";
import { sessionNamed, userFolders } from "./locate.ts";
import type { Flags } from "./session/configure.ts";
import type { HostOptions } from "./session/platform.ts";

const PATIENCE_MS = 500;
const LEAVING_MS = 5_000;

type Start = Pick<AppOptions, "prompt" | "goal" | "resume" | "welcome" | "isLogin">;

function requireTerminal(instead: string): void {
  if (!hasTerminal()) throw new Failure("usage", `This needs a terminal. Without one, use: ${instead}`);
}

const common = (): Pick<AppOptions, "version" | "historyPath"> => ({
  version,
  historyPath: join(userFolders().state, "history.jsonl"),
});

async function handOver(host: Host, { client }: Joined, sessionId: string): Promise<void> {
  const impatience = Promise.withResolvers<void>();
  const stopListening = onInterrupt((signal) => signal !== "SIGHUP" && impatience.resolve());
  const closed = host.close(impatience.promise);
  if (!(await within(PATIENCE_MS, closed)))
    inform("The session moves once its running commands end, even if you close this terminal. Ctrl-C kills them now.");
  await closed.finally(stopListening);
  await client.command("session/resume", { sessionId, excludeItems: true }).catch((error) => {
    throw new Failure("failed", `${messageOf(error)}\nNothing is lost. Go on with: divisi resume ${sessionId}`);
  });
}

async function leave({ client }: Joined, sessionId: string, isLink = false): Promise<void> {
  await within(
    LEAVING_MS,
    client.command("divisi/session/close", { sessionId }).catch(() => {}),
  );
  if (!isLink) inform(`\nThe session is in the background. Come back with: divisi attach ${sessionId}`);
}

/** The interface as a client of the background host. Leaving it stops nothing. */
export async function runAttached(
  joined: Joined,
  wanted: string,
  { isLink, prompt, rejoin }: { isLink?: boolean; prompt?: string; rejoin?(): Promise<Joined | undefined> },
): Promise<number> {
  const { client } = joined;
  // So that what keeps it from opening ends the command.
  await client.command("session/resume", { sessionId: wanted, excludeItems: true });
  const app = new App({ ...common(), client, prompt, resume: wanted, isAttached: true });
  let lost: Failure | undefined;
  void joined.lost.then((reason) => {
    lost = reason;
    app.quit();
  });
  const stopListening = onInterrupt(app.quit);
  const { sessionId } = await app.run(async () => {});
  stopListening();
  const again = lost && (await rejoin?.());
  if (again) return runAttached(again, sessionId ?? wanted, { isLink, rejoin });
  if (lost) throw lost;
  if (sessionId) await leave(joined, sessionId, isLink);
  return EXIT.done;
}

export async function runApp(options: HostOptions, start: Start): Promise<{ code: number; hasModel: boolean }> {
  // The host loads after the prompt is on screen. What is sent before then waits for it.
  const hosting = Promise.withResolvers<Host>();
  const client = new Client((receive) => {
    const connected = hosting.promise.then((host) => host.connect(receive));
    return (message: Message) => void connected.then((send) => send(message));
  });
  const initialized = client.initialize({
    clientInfo: { name: "divisi_tui", version },
    capabilities: { requestedCapabilities: ["userShell", "divisiRecovery"] },
  });
  let background: Joined | undefined;
  const prepareDetach = async (): Promise<void> => {
    if (options.given) throw new Failure("usage", "The demo's model lives in this process, so it cannot be detached.");
    const { joinHost, launchOf } = await import("./background/host-client.ts");
    background = await joinHost(launchOf(options.flags, "continue"), ["userShell"]);
  };
  const app = new App({ ...start, ...common(), client, prepareDetach });
  let code: number = EXIT.done;
  const stopListening = onInterrupt(() => {
    code = EXIT.interrupted;
    app.quit();
  });
  const { sessionId, hasModel, wish } = await app.run(async () => {
    await letOthersRun();
    const [{ Host }, { createPlatform }] = await Promise.all([
      import("../host/server/host.ts"),
      import("./session/platform.ts"),
    ]);
    hosting.resolve(new Host(createPlatform({ ...options, isInteractive: true })));
    await initialized;
  });
  const host = await hosting.promise;
  if (background && sessionId && wish) {
    stopListening();
    await handOver(host, background, sessionId);
    const { findHost, rejoining } = await import("./background/host-client.ts");
    const rejoin = rejoining(() => findHost(["userShell"]));
    if (wish === "share")
      return { code: await runAttached(background, sessionId, { prompt: "/share", rejoin }), hasModel };
    await leave(background, sessionId);
    return { code, hasModel };
  }
  await host.close();
  stopListening();
  if (sessionId && !options.given) inform(`\nResume with: divisi resume ${sessionId}`);
  return { code, hasModel };
}

export async function interactive(
  words: string[],
  flags: Flags & { continue?: boolean; goal?: string },
): Promise<number> {
  requireTerminal('divisi exec "PROMPT"');
  const start = {
    prompt: words.join(" ").trim() || undefined,
    goal: flags.goal,
    resume: flags.continue ? sessionNamed(undefined).id : undefined,
  };
  return (await runApp({ flags, needs: { model: true, commands: true }, isFinishing: true }, start)).code;
}

export async function resumeInteractive(wanted: string | undefined, flags: Flags): Promise<number> {
  requireTerminal(`divisi exec ${wanted === undefined ? "--continue" : "--resume ID"}`);
  const resume = wanted === undefined || sessionNamed(wanted).id;
  return (await runApp({ flags, needs: { model: true, commands: true }, isFinishing: true }, { resume })).code;
}

export async function interactiveLogin(flags: Flags): Promise<number> {
  requireTerminal("divisi login --model PROVIDER/ID < FILE_WITH_THE_KEY");
  const { code, hasModel } = await runApp({ flags, needs: {} }, { isLogin: true });
  return hasModel ? code : EXIT.interrupted;
}
