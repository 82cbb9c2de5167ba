/** Parts of the state in the protocol's shapes. */
import type { Agent, Call, State } from "../../../log/state.ts";
import type { Attention, Effort, EffortTier, Todo, TurnEnd, UserInputRequest } from "../../../protocol/view.ts";

export const childViewId = (session: string, name: string): string => `${session}/${name}`;

/** A control call that is carried on in a later turn is a new item. */
export function callItemId({ turn }: Readonly<State>, { kind, started }: Call, seq: number): string {
  return `call-${started ?? seq}${kind === "control" ? `-${turn?.startedAt}` : ""}`;
}

export function splitModel(name: string): { providerId: string; modelId: string } {
  const [providerId = "", ...id] = name.split("/");
  return { providerId, modelId: id.join("/") };
}

export function todosOf({ plan }: Agent): Todo[] {
  const statuses = { pending: "pending", in_progress: "inProgress", done: "completed" } as const;
  return plan.map(({ step, status }) => ({ text: step, status: statuses[status] }));
}

export function turnEndOf({ turn, lead }: Readonly<State>): TurnEnd | undefined {
  if (turn?.status === "crashed" || (turn?.status === "ended" && lead.halt?.reason === "crashed"))
    return { turnId: turn.id, terminal: "failed", reason: "crash" };
  if (turn?.status !== "ended") return undefined;
  const { reason, text = "" } = lead.halt ?? {};
  if (turn.outcome !== "failed")
    return { turnId: turn.id, terminal: turn.outcome === "completed" ? "completed" : "cancelled" };
  const kinds = {
    steps: "stepLimit",
    budget: "stepLimit",
    configuration: "configError",
    checks: "environmentError",
    review: "environmentError",
    workflow: "environmentError",
    hook: "environmentError",
    goal: "stepLimit",
    "crash-loop": "environmentError",
  } as const;
  const kind = kinds[reason as keyof typeof kinds] ?? "modelError";
  return {
    turnId: turn.id,
    terminal: "failed",
    reason,
    error: { kind, message: text, retryable: ["provider", "configuration", "steps", "budget"].includes(reason ?? "") },
  };
}

function requestOf(state: Readonly<State>, agent: Agent, call: Call): UserInputRequest[] {
  const { id, name, started, question } = call;
  if (!question || question.settled) return [];
  const asked = {
    id: "answer",
    header: agent.name,
    question: question.question,
    options: question.options.map((label) => ({ label })),
    selection: { mode: "single" },
  } as const;
  return [
    {
      userInputId: String(started),
      itemId: callItemId(state, call, 0),
      toolCallId: id,
      toolName: name,
      turnId: state.turn?.id ?? "",
      questions: [asked],
    },
  ];
}

export function pendingQuestions(state: Readonly<State>): UserInputRequest[] {
  const asks = ({ calls }: Agent): boolean => calls.some(({ question }) => question);
  if (state.turn?.status !== "running" || !(asks(state.lead) || state.children.some(asks))) return [];
  const working = [
    state.lead,
    ...state.children.filter(({ status, paused }) => status === "running" && !paused),
  ].filter(({ halt }) => !halt);
  return working.flatMap((agent) =>
    agent.calls
      .filter(({ result, abandoned }) => !result && !abandoned)
      .flatMap((call) => requestOf(state, agent, call)),
  );
}

export function effortOf(tier: EffortTier): Effort {
  return tier === "medium" ? tier : ["none", "minimal", "low"].includes(tier) ? "low" : "high";
}

export function attentionOf(state: Readonly<State>): Attention[] | undefined {
  const flags: Attention[] = [];
  if (state.approvals.length > 0) flags.push("approvalPending");
  if (pendingQuestions(state).length > 0) flags.push("inputPending");
  return flags.length > 0 ? flags : undefined;
}

export const hookEventName = (event: string): string => event.replace(/^./, (first) => first.toLowerCase());
