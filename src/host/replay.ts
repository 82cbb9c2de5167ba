/** Runs the rules again over a log, with the log's own outcomes standing in for the model, the tools and git. */
import { currentRequest, summaryRequestHash } from "../agent/request.ts";
import { Failure } from "../base/errors.ts";
import { History } from "../log/history.ts";
import type { ModelRequest } from "../log/messages.ts";
import type { LogPlace } from "../log/record.ts";
import type { Draft, Event } from "../log/schema.ts";
import { agentNamed, checksOf, DIVISI, isInProgress, LEAD, roleOf, type State, USER } from "../log/state.ts";
import { decide, RULES } from "../team/schedule.ts";
import { dueEffects } from "./due.ts";

/** What a decision consists of. Its wording is not compared: that is taken from the log, so it may change freely. */
const DECIDED = [
  "agent",
  "type",
  "request",
  "call",
  "status",
  "about",
  "reason",
  "outcome",
  "tree",
  "before",
  "charsMax",
  "with",
  "of",
  "step",
  "index",
  "failed",
  "met",
];

interface Difference {
  seq: number;
  problem: string;
  logged?: object;
  replayed?: object;
}

export interface Replayed {
  events: number;
  requests: number;
  warnings: string[];
  difference?: Difference;
}

function outline(draft: Draft): object {
  const members: Record<string, unknown> = draft;
  return Object.fromEntries(DECIDED.filter((key) => members[key] !== undefined).map((key) => [key, members[key]]));
}

/** Whether a person's command, or the gate, could have logged this. */
function isCommand(event: Event, { turn }: State): boolean {
  const isIdle = !isInProgress(turn);
  switch (event.type) {
    case "session.named":
    case "session.suspended":
    case "control.changed":
    case "comment.added":
    case "comment.forwarded":
    case "person.acted":
    case "mode.changed":
    case "turn.queued":
    case "turn.unqueued":
    case "question.answered":
    case "approval.requested":
    case "approval.resolved":
    case "grant.used":
    case "child.paused":
    case "child.discarded":
    case "child.retired":
    case "hook.ran":
    case "peer.held":
    case "peer.settled":
    case "goal.set":
    case "review.asked":
    case "workflow.pausing":
    case "workflow.resumed":
      return true;
    case "shell.started":
    case "turn.started":
    case "compaction.asked":
    case "rewind.started":
      return !turn || turn.status === "ended";
    case "role.configured":
    case "turn.resumed":
    case "snapshot":
    case "file.saved":
      return isIdle && event.agent === LEAD;
    case "agent.halted":
      return ["interrupted", "crashed", "stopped", "hook"].includes(event.reason) && event.cause === undefined;
    case "message":
      return event.from === USER || (event.from === DIVISI && (!event.about || event.peer !== undefined));
    case "item.ended":
      return event.skipped === true;
    case "merge.queued":
    case "reviewer.appointed":
    case "workflow.started":
      return event.cause === undefined;
    default:
      return false;
  }
}

/** Whether some effect that was under way could have logged this. */
function isOutcome(event: Event, state: State): boolean {
  if (event.type === "tool.ended") {
    const call = agentNamed(state, event.agent)?.calls.find(({ id, result }) => id === event.call && !result);
    if (call?.started === undefined) return false;
  }
  const isForAnother = "cause" in event || (event.type === "snapshot" && event.outside);
  return dueEffects(state).some(
    ({ agent, yields }) => yields.includes(event.type) && (isForAnother || (agent ?? event.agent) === event.agent),
  );
}

function compare(event: Event, state: State): Difference | undefined {
  const { seq } = event;
  // A process may have died before it logged all that it had decided. The next one decides afresh.
  if (event.type === "session.opened") {
    if (event.rules <= RULES) return undefined;
    throw new Failure(
      "configuration",
      `Divisi ${event.app}, which is newer, ran this session from record ${seq}. Upgrade Divisi to replay it.`,
    );
  }
  const decided = decide(state);
  if (!decided) {
    if (isCommand(event, state) || isOutcome(event, state)) return undefined;
    return { seq, problem: "Nothing that was under way could have logged this event.", logged: outline(event) };
  }
  const agent = agentNamed(state, event.agent);
  const role = agent && roleOf(state, agent);
  if (decided.type === "compaction.requested" && event.type === decided.type && agent && role) {
    decided.request = summaryRequestHash(agent, role, { ...event, charsMax: decided.charsMax });
  }
  const [logged, replayed] = [outline(event), outline(decided)];
  if (Bun.deepEquals(logged, replayed)) return undefined;
  const isSameStep = "request" in decided && decided.type === event.type && decided.agent === event.agent;
  return {
    seq,
    problem: isSameStep ? "The request differs from the one that was sent." : "The loop takes a different step here.",
    logged,
    replayed,
  };
}

/** Holds each verdict to the checks that the log says were run for it. */
function auditChecks(): (event: Event, state: State) => Difference | undefined {
  const passed = new Set<string>();
  return (event, state) => {
    if (event.type === "check.ran" && event.passed) passed.add(`${event.tree} ${event.command}`);
    if (event.type !== "merge.validated" || state.merge?.entries.some(({ force }) => force)) return undefined;
    const missed = checksOf(state).find(
      (command) => !passed.has(`${event.to} ${command}`) && !event.excused?.includes(command),
    );
    return missed === undefined
      ? undefined
      : { seq: event.seq, problem: `This merge was accepted, but \`${missed}\` had not passed on it.` };
  };
}

export function replay(place: LogPlace): Replayed {
  const result: Replayed = { events: 0, requests: 0, warnings: [] };
  const audit = auditChecks();
  const history = new History(place, {
    before(event: Event, state: State): void {
      result.difference ??= compare(event, state) ?? audit(event, state);
    },
    onDamage({ kind, seq, text }): void {
      if (kind === "torn") result.warnings.push(text);
      else result.difference ??= { seq, problem: text };
    },
  });
  for (const event of history) {
    if (result.difference) break;
    result.events++;
    if ("request" in event) result.requests++;
  }
  return result;
}

/** The provider-neutral request that record `seq` stands for. */
export function requestAt(place: LogPlace, seq: number): ModelRequest {
  const history = new History(place);
  let latest: number | undefined;
  for (const event of history) {
    if (!("request" in event)) continue;
    const agent = agentNamed(history.state, event.agent);
    const role = agent && roleOf(history.state, agent);
    if (event.seq === seq && agent && role) return currentRequest(agent, role);
    if (event.seq > seq && latest) break;
    latest = event.seq;
  }
  throw new Failure(
    "usage",
    `Record ${seq} is not a model request.${latest ? ` Record ${latest} is one;` : ""} divisi log shows them all.`,
  );
}
