/** MSP's goals. Unlike `divisi/setGoal`, they put an idle session to work. */
import * as z from "zod/mini";
import { promptForGoal } from "../../../protocol/calls.ts";
import type { Commands } from "../../../protocol/methods.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { pauseGoal, resumeGoal, setGoal } from "../../jobs.ts";
import type { Session } from "../../session.ts";
import { type CallContext, type Handler, type Handlers, inSession, someText } from "./method.ts";

const OBJECTIVE_CHARS_MAX = 200_000;

function requireGoal({ state }: Session): void {
  if (!state.goal && !state.pausedGoal)
    throw new ProtocolError("commandRejected", "This session has no goal. Set one with goal/set.", "no_goal");
}

async function pursue(
  sessionId: string,
  context: CallContext,
  change: (session: Session) => Promise<void>,
): Promise<Commands["goal/set"]["result"]> {
  const { host, ack, commandId } = context;
  const loaded = host.loaded(sessionId);
  context.replyFirst(sessionId);
  await loaded.turnBegun();
  await change(loaded.session);
  const { goal } = loaded.state;
  if (!goal) return ack;
  if (loaded.runningTurn) return { ...ack, turnId: loaded.runningTurn };
  const input = { prompt: promptForGoal(goal.command ? `$ ${goal.command}` : goal.condition), by: context.by };
  await (loaded.isBusy ? loaded.queueTurn(commandId, input, false) : loaded.startTurn(commandId, input));
  return { ...ack, turnId: commandId };
}

function withObjective(check: (session: Session) => void): Handler<"goal/set"> {
  return {
    isCommand: true,
    params: () => inSession({ objective: someText().check(z.maxLength(OBJECTIVE_CHARS_MAX)) }),
    run: ({ sessionId, objective }, context) =>
      pursue(sessionId, context, (session) => {
        check(session);
        return setGoal(session, objective);
      }),
  };
}

function onGoal(change: (session: Session) => Promise<void>): Handler<"goal/clear"> {
  return {
    isCommand: true,
    params: () => inSession({}),
    run: ({ sessionId }, context) =>
      pursue(sessionId, context, (session) => {
        requireGoal(session);
        return change(session);
      }),
  };
}

export const GOAL_METHODS: Handlers<`goal/${"set" | "edit" | "clear" | "pause" | "resume"}`> = {
  "goal/set": withObjective(() => {}),
  "goal/edit": withObjective(requireGoal),
  "goal/clear": onGoal((session) => setGoal(session, undefined)),
  "goal/pause": onGoal(pauseGoal),
  "goal/resume": onGoal(resumeGoal),
};
