/** Notifications of how a session stands: its usage, goal and effort, and what its turn waits for. */
import type { Event } from "../../../log/schema.ts";
import { agentNamed, LEAD, limitsOf, roleOf, type State } from "../../../log/state.ts";
import type { GoalInfo } from "../../../protocol/view.ts";
import type { Projected } from "./projected.ts";
import { splitModel } from "./shapes.ts";

function usageOf(state: Readonly<State>, { agent, usage, model: fallback }: Event<"model.replied">): Projected[] {
  const { input, output, cacheRead = 0 } = usage;
  const asker = agentNamed(state, agent);
  const total = asker?.usage ?? usage;
  const cost = total.cost === undefined ? undefined : { usd: total.cost, partial: false };
  const model = fallback ?? (asker && roleOf(state, asker)?.model) ?? state.roles.lead?.model;
  const params = {
    turnId: state.turn?.id ?? "",
    modelId: model ? splitModel(model).modelId : null,
    promptTokens: input,
    totalTokens: input + output,
    usage: { inputTokens: input, outputTokens: output, cachedTokens: cacheRead, reasoningTokens: 0 },
    cumulative: {
      promptTokens: total.input,
      outputTokens: total.output,
      totalTokens: total.input + total.output,
      cost,
    },
  };
  const spent: Projected = { agent, method: "session/tokenUsage", params };
  if (!state.setup) return [spent];
  const { contextTokens: windowTokens, compactAtTokens } = limitsOf(state, asker);
  const usedTokens = input + output;
  const pressure = usedTokens >= compactAtTokens ? "warning" : "normal";
  return [spent, { agent, method: "session/contextUsage", params: { usedTokens, windowTokens, pressure } }];
}

function goalOf({ goal, pausedGoal }: Readonly<State>): GoalInfo | null {
  const objective = (goal ?? pausedGoal)?.condition;
  return objective === undefined ? null : { objective, status: goal ? "active" : "paused", percentComplete: 0 };
}

function blockerOf(event: Event): string | undefined {
  if (event.type === "verify.started" && event.agent === LEAD) return "checks";
  const isJudging =
    (event.type === "child.spawned" && event.judgesGoal) || (event.type === "review.started" && event.of === LEAD);
  return isJudging ? event.agent : undefined;
}

/** Call with the state just before the event, and call the result once `state` has moved on. */
export function projectStatus(event: Event, state: Readonly<State>): () => Projected[] {
  const agent = LEAD;
  const before = goalOf(state);
  return () => {
    if (event.type === "model.replied") return usageOf(state, event);
    if (event.type === "mode.changed" && event.effort)
      return [
        { agent, method: "session/reasoningEffortChanged", params: { reasoningEffort: event.effort, source: "user" } },
      ];
    const blocker = state.turn?.job ? undefined : blockerOf(event);
    if (blocker)
      return [
        {
          agent,
          method: "turn/foregroundCompleted",
          params: { turnId: state.turn?.id ?? "", blockingAgents: [blocker] },
        },
      ];
    const after = goalOf(state);
    if (before?.objective === after?.objective && before?.status === after?.status) return [];
    const goal: GoalInfo | null =
      before && event.type === "goal.checked" ? { ...before, status: "completed", percentComplete: 100 } : after;
    return [{ agent, method: "session/goalChanged", params: { goal } }];
  };
}
