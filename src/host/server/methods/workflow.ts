/** Methods that run and direct workflows. */
import * as z from "zod/mini";
import { oneLine } from "../../../base/text.ts";
import type { Run } from "../../../log/run.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { rolesOf } from "../../../team/personas.ts";
import {
  cancelWorkflow,
  pauseWorkflow,
  prepareWorkflow,
  resumeWorkflow,
  resumption,
  skipItem,
} from "../../workflows.ts";
import type { LoadedSession } from "../loaded.ts";
import { type CallContext, type Handler, type Handlers, inSession, plainText, someText } from "./method.ts";

const INPUT_CHARS_MAX = 200_000;

function runNamed({ state: { run } }: LoadedSession, workflowRunId: string): Run {
  if (run && String(run.seq) === workflowRunId) return run;
  throw new ProtocolError("notFound", "That is not this session's latest workflow, and no other can be directed.");
}

async function resume(
  sessionId: string,
  item: string | undefined,
  context: CallContext,
): Promise<CallContext["ack"] & { turnId: string }> {
  const { host, ack, commandId: id } = context;
  const loaded = host.loaded(sessionId);
  const { session, runningTurn } = loaded;
  const resumed = resumption(loaded.state, item);
  context.replyFirst(sessionId);
  await (runningTurn ? session.post(resumed) : loaded.beginTurn(id, () => resumeWorkflow(session, id, resumed)));
  return { ...ack, turnId: runningTurn ?? id };
}

function onRun(act: typeof pauseWorkflow): Handler<"workflow/pause"> {
  return {
    isCommand: true,
    params: () => inSession({ workflowRunId: z.string() }),
    async run({ sessionId, workflowRunId }, { host, ack }) {
      const loaded = host.loaded(sessionId);
      runNamed(loaded, workflowRunId);
      await act(loaded.session);
      return ack;
    },
  };
}

type Names =
  | `workflow/${"pause" | "cancel" | "resume" | "childControl"}`
  | `divisi/workflow/${"list" | "run" | "pause" | "resume"}`;

export const WORKFLOW_METHODS: Handlers<Names> = {
  "workflow/pause": onRun(pauseWorkflow),
  "workflow/cancel": onRun(cancelWorkflow),
  "workflow/resume": {
    isCommand: true,
    params: () => inSession({ workflowRunId: z.string() }),
    run({ sessionId, workflowRunId }, context) {
      if (runNamed(context.host.loaded(sessionId), workflowRunId).status === "completed")
        throw new ProtocolError("commandRejected", "That workflow has completed. Run it anew.", "invalid_state");
      return resume(sessionId, undefined, context);
    },
  },
  "workflow/childControl": {
    isCommand: true,
    params: () =>
      inSession({
        workflowRunId: z.string(),
        childId: z.string(),
        attempt: z.int(),
        action: z.enum(["skip", "retry"]),
      }),
    async run({ sessionId, workflowRunId, childId, attempt, action }, context) {
      const loaded = context.host.loaded(sessionId);
      const run = runNamed(loaded, workflowRunId);
      const step = run.steps.find(({ items }) => items.some(({ name }) => name === childId));
      const item = step?.items.find(({ name }) => name === childId);
      if (!step || !item) throw new ProtocolError("notFound", `The workflow has no child ${oneLine(childId, 80)}.`);
      if (attempt !== Math.max(1, item.tries))
        throw new ProtocolError(
          "commandRejected",
          `${childId} is on attempt ${Math.max(1, item.tries)}.`,
          "stale_attempt",
        );
      if (action === "retry") await resume(sessionId, childId, context);
      else await skipItem(loaded.session, step, item);
      return context.ack;
    },
  },
  "divisi/workflow/list": {
    isCommand: false,
    params: () => inSession({}),
    async run({ sessionId }, { host }) {
      const { session } = host.loaded(sessionId);
      const { describeWorkflows } = await import("../../../team/workflow/launch.ts");
      return { workflows: await describeWorkflows(session.services.shelves, await rolesOf(session)) };
    },
  },
  "divisi/workflow/run": {
    isCommand: true,
    params: () =>
      inSession({
        workflow: someText().check(z.maxLength(4096)),
        inputs: z.optional(z.record(z.string(), plainText().check(z.maxLength(INPUT_CHARS_MAX)))),
      }),
    async run({ sessionId, workflow, inputs = {} }, { host, ack, commandId: id, replyFirst }) {
      const loaded = host.loaded(sessionId);
      const launch = await prepareWorkflow(loaded.session, workflow, inputs);
      const given = Object.entries(inputs).map(([name, value]) => `\n${name}: ${oneLine(value, 200)}`);
      const prompt = `Run the workflow ${launch.workflow.name}${given.join("")}`;
      replyFirst(sessionId);
      await loaded.beginTurn(id, () => loaded.session.runJob({ id, job: "workflow", prompt }, [launch]));
      return { ...ack, turnId: id };
    },
  },
  "divisi/workflow/pause": {
    isCommand: true,
    params: () => inSession({}),
    run: ({ sessionId }, { host, ack }) => pauseWorkflow(host.loaded(sessionId).session).then(() => ack),
  },
  "divisi/workflow/resume": {
    isCommand: true,
    params: () => inSession({ item: z.optional(z.string()) }),
    run: ({ sessionId, item }, context) => resume(sessionId, item, context),
  },
};
