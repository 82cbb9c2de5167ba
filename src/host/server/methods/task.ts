/** Methods for background commands, and for hooks. */
import * as z from "zod/mini";
import { workspaceOf } from "../../../agent/snapshots.ts";
import { oneLine } from "../../../base/text.ts";
import { DIVISI, LEAD } from "../../../log/state.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import type { BackgroundJob } from "../../../sandbox/background.ts";
import type { Shell } from "../../../sandbox/shell.ts";
import type { LoadedSession } from "../loaded.ts";
import { hookEventName } from "../view/shapes.ts";
import { type Handlers, inSession } from "./method.ts";

interface Task {
  taskId: string;
  agent: string;
  shell: Shell;
  job: BackgroundJob;
}

/** Asking for the workspace of any other agent would make it one. */
function shellsOf({ session, state, open }: LoadedSession): Promise<{ agent: string; shell: Shell }[]> {
  const hasLead = !state.setup?.worktree || open.worktrees().has(LEAD);
  const agents = [
    ...(hasLead ? [state.lead] : []),
    ...state.children.filter(({ status }) => status === "running" && state.turn?.status === "running"),
  ];
  return Promise.all(
    agents.map(async (agent) => ({ agent: agent.name, shell: (await workspaceOf(session, agent)).shell })),
  );
}

async function tasksOf(loaded: LoadedSession): Promise<Task[]> {
  return (await shellsOf(loaded)).flatMap(({ agent, shell }) =>
    shell.jobs().map((job) => ({
      taskId: job.call === undefined ? `job-${agent}-${job.id}` : `call-${job.call}`,
      agent,
      shell,
      job,
    })),
  );
}

async function requireTask(loaded: LoadedSession, taskId: string): Promise<Task> {
  const task = (await tasksOf(loaded)).find((each) => each.taskId === taskId);
  if (task) return task;
  throw new ProtocolError(
    "commandRejected",
    "No such task is running. task/list has those that are.",
    "task_not_running",
  );
}

/** The agent hears of it with its next request, and is not woken for it. */
async function stop({ session }: LoadedSession, { agent, shell, job }: Task): Promise<void> {
  await shell.stop(job.id);
  const text = `The user has stopped job ${job.id}: ${oneLine(job.command, 200)}`;
  const isThere =
    agent === LEAD ||
    session.state.children.some(({ name, status, paused }) => name === agent && status === "running" && !paused);
  if (isThere) await session.post({ agent, type: "message", from: DIVISI, canWait: true, text });
}

export const TASK_METHODS: Handlers<
  `task/${"list" | "background" | "stop" | "stopAll"}` | "divisi/task/output" | "hook/list"
> = {
  "task/list": {
    isCommand: false,
    params: () => inSession({}),
    run: async ({ sessionId }, { host }) => ({
      tasks: (await tasksOf(host.loaded(sessionId))).map(({ taskId, agent, job }) => ({
        taskId,
        kind: job.call === undefined ? "userShell" : "toolCall",
        tool: "bash",
        status: "inProgress",
        startedAt: new Date(job.startedAt).toISOString(),
        divisiAgent: agent,
        divisiCommand: job.command,
      })),
    }),
  },
  "divisi/task/output": {
    isCommand: false,
    params: () => inSession({ taskId: z.string() }),
    async run({ sessionId, taskId }, { host }) {
      const loaded = host.loaded(sessionId);
      const { shell, job } = await requireTask(loaded, taskId);
      return { text: loaded.session.services.gate.mask(shell.peek(job.id)?.output ?? "") };
    },
  },
  "task/background": {
    isCommand: true,
    params: () => inSession({ taskId: z.string() }),
    async run({ sessionId, taskId }, { host, ack }) {
      const call = Number(/^call-(\d+)$/.exec(taskId)?.[1]);
      if ((await shellsOf(host.loaded(sessionId))).some(({ shell }) => shell.background(call)))
        return { ...ack, taskId };
      throw new ProtocolError(
        "commandRejected",
        "No agent is waiting for that command. Give the id of a bash item that is running.",
        "task_not_running",
      );
    },
  },
  "task/stop": {
    isCommand: true,
    remembered: "inProcess",
    params: () => inSession({ taskId: z.string() }),
    async run({ sessionId, taskId }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      await stop(loaded, await requireTask(loaded, taskId));
      return { ...ack, taskId };
    },
  },
  "task/stopAll": {
    isCommand: true,
    remembered: "inProcess",
    params: () => inSession({}),
    async run({ sessionId }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      await Promise.all((await tasksOf(loaded)).map((task) => stop(loaded, task)));
      return ack;
    },
  },
  "hook/list": {
    isCommand: false,
    params: () => inSession({}),
    run({ sessionId }, { host }) {
      const { hooks, gate } = host.loaded(sessionId).session.services;
      return {
        hooks: (hooks?.all ?? []).map(({ event, origin, file, matcher, command, problem }, index) => ({
          key: `${event}:${index}`,
          event: hookEventName(event),
          handlerKind: origin === "admin" ? "managed" : origin === "project" ? "project" : "user",
          enabled: problem === undefined,
          divisiCommand: gate.mask(command),
          divisiMatcher: matcher?.source,
          divisiFile: file,
        })),
      };
    },
  },
};
