/** Commands that change a session without starting a turn. */
import { estimateTokens } from "../agent/request.ts";
import { EXIT, Failure } from "../base/errors.ts";
import { requireName } from "../host/catalog.ts";
import type { Session } from "../host/session.ts";
import type { Event } from "../log/schema.ts";
import { childNamed, hasUnmergedWork, LEAD } from "../log/state.ts";
import { print } from "./io.ts";
import { sessionNamed } from "./locate.ts";
import type { Flags } from "./session/configure.ts";
import { withSession } from "./session/open.ts";
import { chooseDisplay } from "./turn.ts";

export async function merge(names: string[], flags: Flags & { session?: string; force?: boolean }): Promise<number> {
  const display = await chooseDisplay(false);
  const onEvent = (event: Event): void => display.event(event);
  return withSession(
    { id: sessionNamed(flags.session).id, flags, needs: { commands: true }, isFinishing: true, onEvent },
    async (session) => {
      await session.merge(names, flags.force);
      const { state } = session;
      const children = [...new Set(names)].flatMap((name) => childNamed(state, name) ?? []);
      for (const child of children) {
        const { name, merge, result } = child;
        if (!hasUnmergedWork(child)) print(`${name}: ${merge?.landed ? "landed. " : ""}${merge?.text ?? ""}`);
        else
          print(
            `${name}: not merged. ${merge?.text ?? "Interrupted."}${result?.branch ? `\nTo take it as it is: git cherry-pick --no-commit ${result.branch}` : ""}`,
          );
      }
      if (state.leadBranch?.branch) print(`The result is on the branch ${state.leadBranch.branch}`);
      return children.some(hasUnmergedWork) ? EXIT.failed : EXIT.done;
    },
  );
}

function contextTokens({ state }: Session): number {
  return state.roles.lead ? estimateTokens(state.lead, state.roles.lead) : 0;
}

export function compact(wanted: string | undefined, flags: Flags & { focus?: string }): Promise<number> {
  let ending: Event | undefined;
  const onEvent = (event: Event): void => {
    if (["compaction.ended", "model.failed", "agent.halted"].includes(event.type)) ending = event;
  };
  return withSession(
    { id: sessionNamed(wanted).id, flags, needs: { model: true }, isFinishing: true, onEvent },
    async (session) => {
      const before = contextTokens(session);
      await session.compact(flags.focus ?? "");
      if (ending?.type === "agent.halted" && ending.reason === "interrupted") return EXIT.interrupted;
      if (ending?.type !== "compaction.ended") {
        const kind = ending?.type === "model.failed" && ending.kind === "configuration" ? "configuration" : "failed";
        throw new Failure(kind, `Nothing was compacted. ${ending && "text" in ending ? ending.text : ""}`);
      }
      print(`Compacted from about ${before} tokens to ${contextTokens(session)}. The log still holds everything.`);
      return EXIT.done;
    },
  );
}

export function rename(name: string, flags: { session?: string }): Promise<number> {
  requireName(name);
  const { id } = sessionNamed(flags.session);
  return withSession({ id, flags: {}, needs: {}, isFinishing: true }, async (session) => {
    await session.apply({ agent: LEAD, type: "session.named", name: name.trim() });
    print(`Session ${id} is now named "${name.trim()}".`);
    return EXIT.done;
  });
}
