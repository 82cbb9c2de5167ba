/** Items and questions that open and close with the state, and not with any one event: waits and children. */
import type { Event } from "../../../log/schema.ts";
import { type Agent, type Call, type Child, childNamed, LEAD, type State } from "../../../log/state.ts";
import type { Answer, ChildResult, UserInputRequest } from "../../../protocol/view.ts";
import { describeSize } from "../../../team/reports.ts";
import { type ItemFields, item, type Projected, toolCall } from "./projected.ts";
import { childViewId, pendingQuestions } from "./shapes.ts";

type Open = { agent: string; fields: ItemFields };

/** The log keeps a control call open while its agent is stopped, to carry it on later. To a client it is over. */
export function isUnderWay({ turn }: Readonly<State>, { halt }: Agent, call: Call): boolean {
  return call.started !== undefined && !call.result && !call.abandoned && !halt && turn?.status === "running";
}

function openWaits(state: Readonly<State>): Open[] {
  const open: Open[] = [];
  for (const agent of [state.lead, ...state.children]) {
    for (const call of agent.calls)
      if (call.kind === "control" && isUnderWay(state, agent, call))
        open.push({ agent: agent.name, fields: toolCall(state, call, 0) });
  }
  return open;
}

function subagent(session: string, { name, task, status, spawned, episode }: Child): ItemFields {
  return {
    itemId: `child-${spawned}-${episode}`,
    kind: "subagent",
    subagentId: name,
    childSessionId: childViewId(session, name),
    objective: task,
    controlStatus: status === "queued" ? "accepted" : status === "preparing" ? "starting" : "running",
  };
}

/**
 * A finished child also "ends" when its branch is rewritten, which is not more work. A review and a goal's check have
 * notices of their own.
 */
function openChildren({ children }: Readonly<State>, session: string): Open[] {
  return children
    .filter(({ status, finishedAt }) => status !== "finished" && !(status === "ending" && finishedAt !== undefined))
    .filter(({ reviewer, judgesGoal }) => !reviewer?.on && !judgesGoal)
    .map((child) => ({ agent: LEAD, fields: subagent(session, child) }));
}

export function resultOfChild({ halt, result, answer = "" }: Partial<Child> = {}): ChildResult {
  return { summary: halt?.text || answer, artifactRefs: result?.branch ? [result.branch] : [], evidenceRefs: [] };
}

function endOfChild(child: Child | undefined): Partial<ItemFields> {
  const { halt, result } = child ?? {};
  const wasStopped = !child || halt?.reason === "interrupted" || halt?.reason === "stopped";
  return {
    status: wasStopped ? "cancelled" : halt ? "failed" : "completed",
    controlStatus: "resultReady",
    result: resultOfChild(child),
    fallbackText: result && describeSize(result.size),
  };
}

function projectItems(event: Event, state: Readonly<State>, before: Open[], after: Open[]): Projected[] {
  if (before.length + after.length === 0) return [];
  const find = (items: Open[], { itemId }: ItemFields): ItemFields | undefined =>
    items.find(({ fields }) => fields.itemId === itemId)?.fields;
  const revision = event.seq;
  const closed = before.flatMap(({ agent, fields }) => {
    const hasResult = event.type === "tool.ended" && event.agent === agent && event.call === fields.callId;
    if (hasResult || find(after, fields)) return [];
    const ending = fields.subagentId ? endOfChild(childNamed(state, fields.subagentId)) : {};
    return item(state, agent, { ...fields, revision, status: "cancelled", ...ending });
  });
  const opened = after.flatMap(({ agent, fields }) => {
    const known = find(before, fields);
    if (known && known.controlStatus === fields.controlStatus) return [];
    const started = item(state, agent, { ...fields, revision: fields.subagentId ? revision : 1, status: "inProgress" });
    return known ? ({ ...started, method: "item/updated" } as Projected) : started;
  });
  return [...closed, ...opened];
}

function projectQuestions(event: Event, before: UserInputRequest[], after: UserInputRequest[]): Projected[] {
  if (before.length + after.length === 0) return [];
  const lacking = (others: UserInputRequest[]) => (request: UserInputRequest) =>
    !others.some(({ userInputId }) => userInputId === request.userInputId);
  const { answer, clarifies } = event.type === "question.answered" ? event : { answer: undefined, clarifies: false };
  const outcome =
    event.type !== "question.answered"
      ? "interrupted"
      : clarifies
        ? "clarified"
        : answer === undefined
          ? "cancelled"
          : "answered";
  const answersTo = ({ questions: [question] }: UserInputRequest): Answer[] => {
    const isLabel = question?.options.some(({ label }) => label === answer);
    return outcome === "answered" ? [{ questionId: "answer", [isLabel ? "selectedLabel" : "freeText"]: answer }] : [];
  };
  const settled = {
    outcome,
    clarification: clarifies ? { content: answer ?? "", format: "text" } : null,
    decidedAt: null,
    decidedByCommandId: null,
    reason: null,
  } as const;
  return [
    ...before.filter(lacking(after)).map(
      (request): Projected => ({
        agent: LEAD,
        method: "userInput/settled",
        params: { userInputId: request.userInputId, ...settled, answers: answersTo(request) },
      }),
    ),
    ...after
      .filter(lacking(before))
      .map((params): Projected => ({ agent: LEAD, method: "userInput/requested", params })),
  ];
}

/** Call with the state just before the event, and call the result once `state` has moved on. */
export function projectLifetimes(event: Event, state: Readonly<State>, session: string): () => Projected[] {
  const openItems = (): Open[] => [...openWaits(state), ...openChildren(state, session)];
  const [items, questions] = [openItems(), pendingQuestions(state)];
  return () => [
    ...projectItems(event, state, items, openItems()),
    ...projectQuestions(event, questions, pendingQuestions(state)),
  ];
}
