/** A bounded digest of a session's past, so that a chart of it needs no pass over the log. */
import type { Event } from "../schema.ts";
import type { State } from "../state.ts";

const SPANS_KEPT = 400;
const CHECKS_KEPT = 40;
const POINTS_MAX = 200;

export interface Chronicle {
  spans: { agent: string; fromMs: number; toMs?: number }[];
  /** The running total at the end of each period of `periodMs` in which something was spent. */
  spend: { timeMs: number; tokens: number; usd?: number }[];
  periodMs: number;
  checks: (Pick<Event<"check.ran">, "seq" | "time" | "agent" | "command" | "passed" | "ms"> & { isMerge: boolean })[];
}

export const newChronicle = (): Chronicle => ({ spans: [], spend: [], periodMs: 1, checks: [] });

/** Without `agent`, every span. */
function end({ spans }: Chronicle, time: number, agent?: string): void {
  for (const span of spans) if (span.agent === (agent ?? span.agent)) span.toMs ??= time;
}

function begin(chronicle: Chronicle, time: number, agent: string): void {
  end(chronicle, time, agent);
  chronicle.spans.push({ agent, fromMs: time });
  const oldest = chronicle.spans.findIndex(({ toMs }) => toMs !== undefined);
  if (chronicle.spans.length > SPANS_KEPT && oldest >= 0) chronicle.spans.splice(oldest, 1);
}

function noteSpend({ chronicle, usage }: State, timeMs: number): void {
  const periodOf = (time: number | undefined = -Infinity): number => Math.floor(time / chronicle.periodMs);
  if (periodOf(chronicle.spend.at(-1)?.timeMs) === periodOf(timeMs)) chronicle.spend.pop();
  chronicle.spend.push({ timeMs, tokens: usage.input + usage.output, usd: usage.cost });
  while (chronicle.spend.length > POINTS_MAX) {
    chronicle.periodMs *= 2;
    chronicle.spend = chronicle.spend.filter(
      (point, at, all) => periodOf(point.timeMs) !== periodOf(all[at + 1]?.timeMs),
    );
  }
}

/** Call once `state` includes the event. `previousTime` is that of the record before it. */
export function chronicleEvent(state: State, event: Event, previousTime: number): void {
  const { chronicle } = state;
  const { seq, time, agent } = event;
  switch (event.type) {
    case "session.opened":
      end(chronicle, previousTime);
      break;
    case "turn.started":
    case "turn.resumed":
      begin(chronicle, time, agent);
      for (const { name, status } of state.children)
        if (status === "running" || status === "preparing") begin(chronicle, time, name);
      break;
    case "turn.ended":
      end(chronicle, time);
      break;
    case "child.started":
      begin(chronicle, time, agent);
      break;
    case "child.finished":
      end(chronicle, time, agent);
      break;
    case "model.replied":
    case "compaction.ended":
      noteSpend(state, time);
      break;
    case "check.ran": {
      const { command, passed, ms } = event;
      const isMerge = state.merge?.entries.some(({ name }) => name === agent) ?? false;
      if (event.baseline) break;
      chronicle.checks = [
        ...chronicle.checks.slice(1 - CHECKS_KEPT),
        { seq, time, agent, command, passed, ms, isMerge },
      ];
      break;
    }
  }
}
