import { digest } from "../base/hash.ts";
import { type Chronicle, newChronicle } from "./fold/chronicle.ts";
import type { RoomState } from "./fold/room.ts";
import { type Image, type Message, type ToolKind, type ToolSpec, type Usage, withArguments } from "./messages.ts";
import type { Run } from "./run.ts";
import type { CheckStatus, DiffSize, Draft, Event, Exhibit, HaltReason, Limits, Payload, PlanStep } from "./schema.ts";

/** Everything here is plain JSON, so that a checkpoint can hold it. Raise this when a shape or the fold changes. */
export const STATE_EDITION = 11;

export const LEAD = "lead";
export const USER = "user";
export const DIVISI = "divisi";

export interface Role {
  model: string;
  system: string;
  tools: ToolSpec[];
  spare?: ToolSpec[];
  hash: string;
  chars: number;
}

export interface Call {
  id: string;
  name: string;
  input: string;
  kind: ToolKind;
  /** The sequence number of its `tool.started`. */
  started?: number;
  /** The process that started it is gone. */
  orphaned?: boolean;
  /** A newer instruction has overtaken it, so it is not to be started or picked up again. */
  abandoned?: boolean;
  /** A control call whose effect is already in the log. */
  acted?: boolean;
  question?: { question: string; options: string[]; settled?: Omit<Payload<"question.answered">, "asked"> };
  result?: { text: string; failed: boolean; images?: Image[] };
}

/** Requests made and time at work, over the whole session. */
export interface Spent {
  steps: number;
  ms: number;
}

export interface Halt {
  reason: HaltReason;
  text: string;
}

export type SummaryRequest = Pick<Draft<"compaction.requested">, "before" | "charsMax" | "system" | "prompt">;

/** What the checks said of one tree. `told` is set once its agent has heard. */
export interface Verdict {
  tree: string;
  status: CheckStatus;
  text: string;
  partial?: boolean;
  told: boolean;
}

/** The latest run of one command on one tree. */
export type CheckResult = Omit<Payload<"check.ran">, "ms"> & { runs: number };

/** `tries` counts the reviews of this tree that have failed. */
export type Review = Payload<"review.ended"> & { by: string; tree: string; tries: number };

export interface Agent {
  name: string;
  messages: Message[];
  /** A running hash of `messages`, so that hashing a request costs the same at any length. */
  chain: string;
  chars: number;
  /** The provider's count for the latest exchange, and how many characters that covered. */
  measured?: { tokens: number; chars: number };
  /** Joins the conversation as one user message with the next request. What `canWait` is no reason to make one. */
  inbox: {
    from: string;
    text: string;
    images?: Image[];
    canWait?: boolean;
    wakes?: boolean;
    /** The record of a prompt that its hooks have yet to see. */
    unvetted?: number;
  }[];
  /** The latest reply's calls, until all have results. */
  calls: Call[];
  /** The model call in flight. */
  asking?: { seq: number; request: string; summary?: SummaryRequest };
  /** The latest reply was empty or cut off, and called no tool. */
  unfinished?: "empty" | "cutOff";
  /** The next reply goes on from one that was cut off. */
  continuing?: boolean;
  halt?: Halt;
  /** The latest text that the agent wrote since it was last given something to do. */
  answer: string;
  steps: number;
  nudges: number;
  overflows: number;
  /** Digests of the latest steps' calls and results, and whether it has been told that they repeat. */
  recentSteps: string[];
  warned: boolean;
  /** A compaction is wanted: because the provider said so, or with a focus from the user. */
  mustCompact?: { focus?: string };
  /** No step has been taken since the last compaction, so another would gain nothing. */
  justCompacted: boolean;
  /** What outlives compaction word for word: what it was asked, standing instructions, its plan. */
  requests: string[];
  pins: Record<string, string>;
  plan: PlanStep[];
  seen: Record<string, string>;
  /** Its workspace at the latest snapshot, and who may have changed that since. */
  tree?: string;
  snapshotAt?: number;
  dirty?: "agent" | "outside";
  uncovered: string[];
  usage: Usage;
  spent: Spent;
  /** Its own tools, besides its role's. */
  offered?: Pick<Role, "tools" | "hash" | "chars">;
  /** The checks being run on its work, the latest verdict, and how often it has been told to repair a failure. */
  verifying?: { seq: number; tree: string; checker?: number };
  verdict?: Verdict;
  checkRounds: number;
  /** The `stop.started` of the hooks that are judging its last reply, and how often they have sent it back. */
  stop?: number | "allowed";
  stopRounds?: number;
  /** A JSON Schema for its answer, what came of reading the answer by it, and how often it has been asked again. */
  expects?: string;
  output?: Payload<"answer.read">;
  answerRounds: number;
  /** Each reviewer's latest word on its work, and how often a finding has sent it back. */
  reviews: Review[];
  reviewRounds: number;
}

type Terms = Omit<Payload<"child.spawned">, "base" | "cause">;

export interface Child extends Agent, Terms {
  /** The sequence number of its `child.spawned`. */
  spawned: number;
  /** Of `persona`. */
  personaHash?: string;
  /** Set for a reviewer. `on` is the review that it is doing. */
  reviewer?: { watches?: string[]; rounds: number; on?: Exhibit & { of: string } };
  /** Its `command` has run. */
  ran?: boolean;
  /** Its tree when it last went to work, and at its latest comparison with the others'. */
  readyTree?: string;
  scannedTree?: string;
  /** How often the merge queue has sent it back since a person or the lead last spoke to it. */
  repairs: number;
  /** The sequence numbers at which it got its base, and at which its work landed. */
  basedAt: number;
  landedAt?: number;
  /** How many times it has gone back to work, when it last did, and when it last finished. */
  episode: number;
  startedAt?: number;
  finishedAt?: number;
  /** Some of the files that it has changed. */
  touched: string[];
  /** Files in which it was left to settle a conflict with other changes, which may have been the user's. */
  conflicts: string[];
  /** The user has interrupted it, and it does nothing until it gets a message. */
  paused?: boolean;
  discarded?: boolean;
  /** Its base before its work landed, so that the work can still be shown. */
  landedFrom?: string;
  status: "queued" | "preparing" | "running" | "ending" | "finished";
  /** Its work is the difference between this tree and `tree`. */
  base: string;
  /** It has been given more to do, so its worktree should first catch up with the lead's. */
  behind: boolean;
  result?: { size: DiffSize; branch?: string; text: string; reported: boolean };
  merge?: { landed: boolean; checked: boolean; text: string };
}

export interface QueueEntry {
  name: string;
  attempt: number;
  byUser: boolean;
  /** It skips the checks and reviews. */
  force?: boolean;
  /** Those behind it need not wait for it. */
  loose?: boolean;
}

/** Children that are checked together, and reach the workspace in one write. */
export interface Merge {
  seq: number;
  /** All that it began with, and those of them that are not yet settled. */
  names: string[];
  entries: QueueEntry[];
  validated?: Payload<"merge.validated"> & { orphaned?: boolean };
  /** The files are written, and the rest of the children only have to be logged. */
  applied?: boolean;
}

export interface Goal extends Omit<Payload<"goal.set">, "text" | "paused"> {
  condition: string;
  /** The child that is verifying it. */
  judge?: string;
  /** How often it was found unmet, how many of those in a row were on the same files, and the latest. */
  rounds: number;
  stalls: number;
  latest?: { tree?: string; text: string };
}

export interface Turn {
  id: string;
  /** Of its `turn.started`. */
  seq: number;
  startedAt: number;
  /** `crashed` is a turn whose process died. Nothing moves until it is resumed or halted. */
  status: "running" | "halting" | "crashed" | "ended";
  outcome?: Draft<"turn.ended">["outcome"];
  startTree?: string;
  /** The lead changed files itself, outside the merge queue. */
  edited: boolean;
  /** The lead has yet to be told of any change in its surroundings. */
  needsBriefing: boolean;
  job?: Payload<"turn.started">["job"];
  /** The review that the user asked for. */
  review?: Payload<"review.asked"> & { reviewer: string; ended?: Payload<"review.ended"> };
  /** The evidence that the goal was met. */
  goalMet?: string;
  /** Tests that this turn's work removed or skipped, and check configuration that it changed. */
  flags?: string[];
  /** No check ran at its end. */
  endedInPlanMode?: boolean;
  /** Why work was last found unfit to merge. */
  refusal?: "checks" | "review" | "setup";
  spawns: number;
  /** Dependency manifests that this turn's merges changed. */
  manifests?: string[];
  /** Files that landed after a child had settled a conflict in them. */
  resolved?: string[];
  usage: Usage;
}

export interface State {
  seq: number;
  name?: string;
  setup?: Omit<Draft<"session.opened">, "agent" | "type">;
  roles: { lead?: Role; child?: Role };
  lead: Agent;
  children: Child[];
  turn?: Turn;
  turnCount: number;
  firstModel?: string;
  /** When a turn last began or ended, or a rewind began. */
  activeAt?: number;
  /** The lead's files when the session began. */
  firstTree?: string;
  queuedTurns: Payload<"turn.queued">[];
  /** No agent may change a file. */
  planMode: boolean;
  /** A command that the user typed. */
  shell?: { seq: number; command: string; cutShort?: "orphaned" | "interrupted" };
  mergeQueue: QueueEntry[];
  merge?: Merge;
  /** Dependency manifests that merges changed, which the user's installed packages may not reflect. */
  changedManifests: string[];
  skipChecks?: boolean;
  /** Oldest first. */
  checkResults: CheckResult[];
  /** Since its last snapshot. What changes meanwhile may be the command's doing, or the user's. */
  leadRanCommand?: true;
  /** The latest changes to the lead's files that may not have been an agent's. */
  handEdits: { seq: number; from: string; to: string }[];
  goal?: Goal;
  pausedGoal?: Goal;
  /** As a client chose it, in place of the settings'. */
  effort?: Payload<"mode.changed">["effort"];
  run?: Run;
  /** With -w: where the lead's worktree started, and what its branch holds. */
  leadBranch?: { base: string; tree: string; branch?: string; problem?: string };
  rewind?: { seq: number; files?: { from: string; to: string } };
  /** What was in flight at the latest crash, and how many crashes in a row found exactly that. */
  crashes?: { point: string[]; count: number };
  approvalMode?: Draft<"session.opened">["approvalMode"];
  /** Questions that are waiting, and what the user has allowed for the session. No rewind takes these back. */
  approvals: Event<"approval.requested">[];
  answers: NonNullable<Draft<"approval.resolved">["rules"]>;
  grantCalls: { name: string; calls: number }[];
  /** Nor these: what peers have sent since the user last spoke, what waits for consent, and who has it. */
  peerMessages: number;
  heldMessages: Payload<"peer.held">[];
  peerConsent: Payload<"peer.settled">[];
  room: RoomState;
  chronicle: Chronicle;
  /** Until the next process opens the session. */
  suspended?: true;
  /** Of the latest event. */
  time?: number;
  spent: Spent;
  usage: Usage;
}

export function newAgent(name: string): Agent {
  return {
    name,
    messages: [],
    chain: "",
    chars: 0,
    inbox: [],
    calls: [],
    answer: "",
    steps: 0,
    nudges: 0,
    overflows: 0,
    recentSteps: [],
    warned: false,
    justCompacted: false,
    requests: [],
    pins: {},
    plan: [],
    seen: {},
    uncovered: [],
    checkRounds: 0,
    answerRounds: 0,
    reviews: [],
    reviewRounds: 0,
    spent: { steps: 0, ms: 0 },
    usage: { input: 0, output: 0 },
  };
}

export function newState(): State {
  return {
    seq: 0,
    roles: {},
    lead: newAgent(LEAD),
    children: [],
    turnCount: 0,
    queuedTurns: [],
    planMode: false,
    mergeQueue: [],
    changedManifests: [],
    checkResults: [],
    handEdits: [],
    approvals: [],
    answers: [],
    grantCalls: [],
    peerMessages: 0,
    heldMessages: [],
    peerConsent: [],
    room: { comments: [], commentCount: 0 },
    chronicle: newChronicle(),
    spent: { steps: 0, ms: 0 },
    usage: { input: 0, output: 0 },
  };
}

export function childNamed(state: State, name: string): Child | undefined {
  return state.children.find((child) => child.name === name);
}

export function agentNamed(state: State, name: string): Agent | undefined {
  return name === LEAD ? state.lead : childNamed(state, name);
}

export function isChild(agent: Readonly<Agent>): agent is Child {
  return agent.name !== LEAD;
}

function childRole(role: Role | undefined, { persona, personaHash }: Child): Role | undefined {
  if (!role || !persona) return role;
  const tools = persona.tools
    ? [...role.tools, ...(role.spare ?? [])].filter(({ name }) => persona.tools?.includes(name))
    : role.tools;
  const kept = persona.arguments;
  return {
    model: persona.model ?? role.model,
    system: persona.system,
    tools: kept ? tools.map((tool) => withArguments(tool, kept)) : tools,
    hash: digest(role.hash + personaHash),
    chars: role.chars - role.system.length + persona.system.length,
  };
}

export function roleOf(state: State, agent: Agent): Role | undefined {
  const role = isChild(agent) ? childRole(state.roles.child, agent) : state.roles.lead;
  if (!role || !agent.offered) return role;
  const { tools, hash, chars } = agent.offered;
  return { ...role, tools: [...role.tools, ...tools], hash: digest(role.hash + hash), chars: role.chars + chars };
}

/** With `agent`, they are for its own model. */
export function limitsOf(state: State, agent?: Agent): Limits {
  if (!state.setup) throw new Error("the log has no session.opened");
  const { limits } = state.setup;
  const contextTokens = agent && isChild(agent) ? agent.persona?.contextTokens : undefined;
  if (!contextTokens) return limits;
  return { ...limits, contextTokens, compactAtTokens: (limits.compactAtTokens * contextTokens) / limits.contextTokens };
}

export function checksOf({ setup, skipChecks }: Readonly<State>): string[] {
  return skipChecks ? [] : (setup?.checks ?? []);
}

export function isReadOnly({ planMode }: Readonly<State>, agent: Readonly<Agent> | undefined): boolean {
  return planMode || (agent !== undefined && isChild(agent) && agent.persona?.readOnly === true);
}

/** Whatever its worktree holds is not its own work. */
export function keepsNothing({ persona, reviewer, judgesGoal, duty }: Child): boolean {
  return !!(persona?.readOnly || persona?.scratch || reviewer || judgesGoal || duty?.part === "judge");
}

export function isActive(child: Child): boolean {
  return child.status !== "finished";
}

export function hasUnmergedWork(child: Child): boolean {
  return child.tree !== undefined && child.tree !== child.base && !keepsNothing(child);
}

export function isQueuedToMerge(state: State, name: string): boolean {
  return isBeingMerged(state, name) || state.mergeQueue.some((entry) => entry.name === name);
}

export function isBeingMerged({ merge }: Readonly<State>, name: string): boolean {
  return merge?.entries.some((entry) => entry.name === name) ?? false;
}

export function hasNews({ inbox }: Readonly<Agent>): boolean {
  return inbox.some(({ canWait }) => !canWait);
}

/** For a prompt that this record puts in the lead's inbox. */
export function unvettedAt({ setup, seq }: Readonly<State>): number | undefined {
  return setup?.hooks?.includes("UserPromptSubmit") ? seq : undefined;
}

/** A process is at work on it, or is stopping it. */
export function isInProgress(turn: Readonly<Turn> | undefined): turn is Turn & { status: "running" | "halting" } {
  return turn?.status === "running" || turn?.status === "halting";
}
