/** A workflow as one item of the lead's view. */
import { oneLine } from "../../../base/text.ts";
import { isGoing, type Run } from "../../../log/run.ts";
import type { Event } from "../../../log/schema.ts";
import { LEAD, type State } from "../../../log/state.ts";
import type { Item, WorkflowChild } from "../../../protocol/view.ts";
import { item, type Projected } from "./projected.ts";

/** Every update repeats them, which for a whole migration would cost the square of its size. */
const CHILDREN_MAX = 100;
const BY_INTEREST = ["running", "failed", "waiting", "skipped", "completed"];

function childrenOf({ steps }: Run): WorkflowChild[] {
  return steps.flatMap(({ step, items }) =>
    items.map(({ name, label, tries, status, skipped, text }) => ({
      childId: name,
      attempt: Math.max(1, tries),
      label,
      phase: step.id,
      status: status !== "done" ? status : skipped ? "skipped" : "completed",
      failureReason: status === "failed" ? oneLine(text ?? "", 300) : undefined,
    })),
  );
}

function itemOf(state: Readonly<State>, run: Run, fields: Pick<Item, "itemId" | "revision" | "status">): Projected {
  const all = childrenOf(run);
  const rank = ({ status }: WorkflowChild): number => BY_INTEREST.indexOf(status);
  const shown = new Set(all.toSorted((a, b) => rank(a) - rank(b)).slice(0, CHILDREN_MAX));
  const done = all.filter(({ status }) => status === "completed" || status === "skipped").length;
  return item(state, LEAD, {
    ...fields,
    kind: "workflow",
    workflowRunId: String(run.seq),
    label: run.name,
    children: all.filter((child) => shown.has(child)),
    truncated: all.length > shown.size || undefined,
    paused: run.status === "pausing" || run.status === "paused" || undefined,
    fallbackText: `Workflow ${run.name}: ${done} of ${all.length} done`,
  });
}

/** One that goes on after a stop is a new item. */
function openId({ run, turn }: Readonly<State>): string | undefined {
  const isOpen = run && isGoing(run) && turn?.status === "running";
  return isOpen ? `workflow-${run.seq}-${run.episode ?? 0}-${turn.startedAt}` : undefined;
}

/** Call with the state just before the event, and call the result once `state` has moved on. */
export function projectRun({ type, seq: revision }: Event, state: Readonly<State>): () => Projected[] {
  const [before, earlier] = [openId(state), state.run];
  return () => {
    const [itemId, { run }] = [openId(state), state];
    const open = (): Projected[] =>
      itemId && run ? [itemOf(state, run, { itemId, revision, status: "inProgress" })] : [];
    if (itemId === before)
      return /^(item\.|step\.planned|workflow\.)/.test(type)
        ? open().map((each) => ({ ...each, method: "item/updated" }) as Projected)
        : [];
    const status = earlier?.status === "completed" || earlier?.status === "failed" ? earlier.status : "cancelled";
    return [...(before && earlier ? [itemOf(state, earlier, { itemId: before, revision, status })] : []), ...open()];
  };
}
