/** Methods by which a person directs one child. */
import * as z from "zod/mini";
import { type Child, DIVISI, hasUnmergedWork, isActive, isQueuedToMerge, LEAD, USER } from "../../../log/state.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { orderToStop } from "../../../team/children.ts";
import { requireChild } from "../../../team/tools.ts";
import type { LoadedSession } from "../loaded.ts";
import { resultOfChild } from "../view/lifetimes.ts";
import { type CallContext, type Handler, type Handlers, inSession, someText } from "./method.ts";

const refusal = (text: string): ProtocolError => new ProtocolError("commandRejected", text, "invalid_state");

function onChild(act: (loaded: LoadedSession, child: Child) => Promise<void> | void): Handler<"subagent/stop"> {
  return {
    isCommand: true,
    params: () => inSession({ subagentId: z.string() }),
    async run({ sessionId, subagentId }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      await act(loaded, requireChild(loaded.state, subagentId));
      return ack;
    },
  };
}

async function stop(loaded: LoadedSession, child: Child): Promise<void> {
  if (!isActive(child) || !loaded.runningTurn) return;
  const order = orderToStop(child);
  if (order) await loaded.session.post(order);
  await loaded.session.until(() => !isActive(child));
}

export async function tellChild(
  sessionId: string,
  name: string,
  text: string,
  { host, ack, commandId, replyFirst, by }: CallContext,
): Promise<CallContext["ack"]> {
  const loaded = host.loaded(sessionId);
  const { session } = loaded;
  const child = requireChild(loaded.state, name);
  if (child.command) throw refusal(`${child.name} only runs a command, and reads no message.`);
  const send = (): Promise<void> => session.post({ agent: child.name, type: "message", from: USER, text, by });
  if (loaded.runningTurn) await session.until(() => !(isActive(child) && child.halt));
  if (loaded.runningTurn) return send().then(() => ack);
  replyFirst(sessionId);
  // A child works only during a turn, so the latest one is taken up again.
  await loaded.beginTurn(commandId, () =>
    session
      .quiesce()
      .then(send)
      .then(() => session.resume(commandId)),
  );
  return ack;
}

const message: Handler<"subagent/sendMessage"> = {
  isCommand: true,
  params: () => inSession({ subagentId: z.string(), body: someText() }),
  run: ({ sessionId, subagentId, body }, context) => tellChild(sessionId, subagentId, body, context),
};

const carryOn: Handler<"subagent/resume"> = {
  isCommand: true,
  params: () => inSession({ subagentId: z.string() }),
  run({ sessionId, subagentId }, context) {
    const { state, runningTurn } = context.host.loaded(sessionId);
    const child = requireChild(state, subagentId);
    if (runningTurn && isActive(child) && !child.paused && !child.halt) return context.ack;
    return tellChild(sessionId, subagentId, "Carry on with your task. If it is done, say so.", context);
  },
};

type Names =
  | `subagent/${"sendMessage" | "followupTask" | "resume" | "reopen" | "interrupt" | "stop" | "close" | "readResult"}`
  | `divisi/subagent/${"merge" | "discard"}`
  | "divisi/team";

export const TEAM_METHODS: Handlers<Names> = {
  "divisi/team": {
    isCommand: false,
    params: () => inSession({}),
    run: ({ sessionId }, { host }) => host.loaded(sessionId).team(),
  },
  "subagent/sendMessage": message,
  "subagent/followupTask": message,
  "subagent/resume": carryOn,
  "subagent/reopen": carryOn,
  "subagent/close": onChild(stop),
  "subagent/readResult": {
    isCommand: true,
    params: () => inSession({ subagentId: z.string() }),
    run({ sessionId, subagentId }, { host, ack }) {
      const child = requireChild(host.loaded(sessionId).state, subagentId);
      if (isActive(child)) throw refusal(`${child.name} has not finished. Wait for its item to complete.`);
      return { ...ack, divisiResult: resultOfChild(child) };
    },
  },
  "subagent/interrupt": onChild((loaded, { name, status, halt }) => {
    if (status === "preparing")
      throw refusal(`${name} is still getting its worktree. Try again in a moment, or stop it.`);
    if (status !== "running" || halt || !loaded.runningTurn) throw refusal(`${name} is not at work.`);
    return loaded.session.post({ agent: name, type: "child.paused" });
  }),
  "subagent/stop": onChild((loaded, child) => {
    if (!isActive(child) || !loaded.runningTurn) throw refusal(`${child.name} is not at work.`);
    return stop(loaded, child);
  }),
  "divisi/subagent/merge": {
    isCommand: true,
    params: () => inSession({ subagentId: z.string(), force: z.optional(z.boolean()) }),
    async run({ sessionId, subagentId: name, force }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      const child = requireChild(loaded.state, name);
      if (loaded.state.planMode) throw refusal("Plan mode is on, so nothing can be merged. Turn it off first.");
      if (!isActive(child) && !hasUnmergedWork(child)) throw refusal(`${name} has nothing to merge.`);
      if (loaded.runningTurn) await loaded.session.post({ agent: LEAD, type: "merge.queued", names: [name], force });
      else loaded.begin("merge", () => loaded.session.merge([name], force));
      return ack;
    },
  },
  "divisi/subagent/discard": onChild(async (loaded, child) => {
    const { session } = loaded;
    const discard = (): Promise<void> => {
      if (isQueuedToMerge(loaded.state, child.name))
        throw refusal(`${child.name} is in the merge queue. Interrupt the turn to take it out.`);
      if (isActive(child) || !hasUnmergedWork(child)) throw refusal(`${child.name} has nothing to discard.`);
      const text = `The user has discarded all the work of your child ${child.name}. None of it will be merged.`;
      return session
        .post({ agent: child.name, type: "child.discarded" })
        .then(() => session.post({ agent: LEAD, type: "message", from: DIVISI, text }));
    };
    if (!loaded.runningTurn)
      return loaded.exclusively("discard that", () =>
        session
          .quiesce()
          .then(discard)
          .then(() => session.quiesce()),
      );
    if (!isQueuedToMerge(loaded.state, child.name)) await stop(loaded, child);
    return discard();
  }),
};
