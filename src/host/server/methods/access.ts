/** Methods about what agents may do. */

import * as z from "zod/mini";
import { LEAD } from "../../../log/state.ts";
import { describeGrants } from "../../../policy/judge-tool.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { type ApprovalMode, MODES_FROM_STRICTEST } from "../../../protocol/view.ts";
import { fetchPrompt, listPrompts } from "../../mcp-prompts.ts";
import { pendingRequests } from "../catch-up.ts";
import type { Host } from "../host.ts";
import { CHOICES, choicesFor } from "../view/approvals.ts";
import { type Handler, type Handlers, inSession } from "./method.ts";

const FEEDBACK_CHARS_MAX = 10_000;

export const approvalMode = (): z.ZodMiniType<ApprovalMode> => z.enum(MODES_FROM_STRICTEST);

/** With no log to show who chose what, no session is freer than the host's command line. */
export async function requireWithinCeiling({ platform }: Host, mode: ApprovalMode): Promise<void> {
  const ceiling = platform.isEphemeral ? (await platform.environment()).approvalMode : mode;
  if (MODES_FROM_STRICTEST.indexOf(mode) > MODES_FROM_STRICTEST.indexOf(ceiling))
    throw new ProtocolError(
      "commandRejected",
      `With --no-session-log no session can be freer than ${ceiling}. Start the host with --approval-mode ${mode}.`,
      "approval_mode_ceiling",
    );
}

function changeGrant(revoked: boolean): Handler<"divisi/grant/revoke"> {
  return {
    isCommand: true,
    params: () => z.object({ name: z.string() }),
    run: ({ name }, { host, ack }) => host.platform.changeGrant(name, revoked).then(() => ack),
  };
}

type Names =
  | `approval/${"decide" | "listPending"}`
  | "session/setApprovalMode"
  | `divisi/mcp/${"prompts" | "prompt"}`
  | `divisi/${"grants" | "grant/revoke" | "grant/restore"}`;

export const ACCESS_METHODS: Handlers<Names> = {
  "approval/listPending": {
    isCommand: false,
    params: () => inSession({}),
    run: ({ sessionId }, { host }) => pendingRequests(host.loaded(sessionId)),
  },
  "approval/decide": {
    isCommand: true,
    params: () =>
      inSession({
        approvalId: z.string(),
        choiceId: z.optional(z.string()),
        requirementId: z.optional(z.object({ approvalId: z.string(), sourceIndex: z.number() })),
        feedback: z.nullish(z.string().check(z.maxLength(FEEDBACK_CHARS_MAX))),
      }),
    async run({ sessionId, approvalId, choiceId, requirementId, feedback }, { host, ack, replyFirst, by }) {
      const { state, services } = host.loaded(sessionId).session;
      const { approvals } = services.gate;
      const status = approvals.statusOf(Number(approvalId));
      const asked = state.approvals.find(({ seq }) => String(seq) === approvalId);
      if (status === "settled")
        throw new ProtocolError("approvalAlreadyResolved", `Approval ${approvalId} has already been answered.`);
      if (!asked) throw new ProtocolError("approvalNotFound", `There is no approval ${approvalId}.`);
      if (requirementId && (requirementId.approvalId !== approvalId || requirementId.sourceIndex !== 0))
        throw new ProtocolError("approvalRequirementStale", "Give the approval's currentRequirementId.");
      const choice = choicesFor(asked).find((each) => CHOICES[each].choiceId === choiceId);
      if (!choice)
        throw new ProtocolError(
          "approvalChoiceInvalid",
          `choiceId must be one of: ${choicesFor(asked)
            .map((each) => CHOICES[each].choiceId)
            .join(", ")}.`,
        );
      replyFirst(sessionId);
      await approvals.decide(asked.seq, {
        choice,
        by,
        feedback: (choice === "denied" && feedback?.trim()) || undefined,
      });
      return { ...ack, approvalId, terminal: true };
    },
  },
  "session/setApprovalMode": {
    isCommand: true,
    params: () => inSession({ mode: approvalMode() }),
    async run({ sessionId, mode }, { host, connection, ack, commandId }) {
      const loaded = host.loaded(sessionId);
      const source = "approvalReconfigure";
      await requireWithinCeiling(host, mode);
      await loaded.session.setApprovalMode(mode);
      loaded.view.announce({
        agent: LEAD,
        method: "session/approvalModeChanged",
        params: { mode, commandId, clientName: connection.client?.name ?? "", source },
      });
      return { ...ack, applyOutcome: "completed", effectiveMode: { mode, source, lastCommandId: commandId } };
    },
  },
  "divisi/grants": {
    isCommand: false,
    params: () => inSession({}),
    async run({ sessionId }, { host }) {
      const { services, connections } = host.loaded(sessionId).session;
      const { grants } = await services.gate.guard.policy();
      return { grants: describeGrants(grants, Object.keys(connections?.settings ?? {}), services.clock.now()) };
    },
  },
  "divisi/grant/revoke": changeGrant(true),
  "divisi/grant/restore": changeGrant(false),
  "divisi/mcp/prompts": {
    isCommand: false,
    params: () => inSession({}),
    run: async ({ sessionId }, { host }) => listPrompts(host.loaded(sessionId).session),
  },
  "divisi/mcp/prompt": {
    isCommand: false,
    params: () => inSession({ server: z.string(), name: z.string(), arguments: z.record(z.string(), z.string()) }),
    run: async ({ sessionId, ...wanted }, { host }) => ({
      text: await fetchPrompt(host.loaded(sessionId).session, wanted),
    }),
  },
};
