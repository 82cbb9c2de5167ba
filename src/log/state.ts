import { digest } from "../base/hash.ts";
import type { Image, Message, ToolKind, ToolSpec, Usage } from "./messages.ts";
import type { DiffSize, Draft, Event, HaltReason, Limits, PlanStep } from "./schema.ts";

/** Everything here is plain JSON, so that a checkpoint can hold it. Raise this when a shape or the fold changes. */
export const STATE_EDITION = 6;

export const LEAD = "lead";
export const USER = "user";
export const DIVISI = "divisi";

export interface Role {
  model: string;
  system: string;
  tools: ToolSpec[];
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
  question?: { question: string; options: string[]; settled?: { answer?: string } };
  result?: { text: string; failed: boolean };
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

export interface Agent {
  name: string;
  messages: Message[];
  /** A running hash of `messages`, so that hashing a request costs the same at any length. */
  chain: string;
  chars: number;
  /** The provider's count for the latest exchange, and how many characters that covered. */
  measured?: { tokens: number; chars: number };
  /** Joins the conversation as one user message with the next request. */
  inbox: { from: string; text: string; images?: Image[] }[];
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
}

export interface Child extends Agent {
  /** The sequence number of its `child.spawned`. */
  spawned: number;
  task: string;
  grants?: string[];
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

export interface Merge {
  name: string;
  seq: number;
  attempt: number;
  byUser: boolean;
  validated?: Omit<Draft<"merge.validated">, "agent" | "type"> & { orphaned?: boolean };
}

export interface Turn {
  id: string;
  startedAt: number;
  /** `crashed` is a turn whose process died. Nothing moves until it is resumed or halted. */
  status: "running" | "halting" | "crashed" | "ended";
  outcome?: Draft<"turn.ended">["outcome"];
  startTree?: string;
  /** The lead changed files itself, outside the merge queue. */
  edited: boolean;
  /** The lead has yet to be told of any change in its surroundings. */
  needsBriefing: boolean;
  checkRounds: number;
  /** No check ran at its end. */
  endedInPlanMode?: boolean;
  /** The checks have refused a merge. */
  hasRedMerge?: boolean;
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
  queuedTurns: { id: string; prompt: string; images?: Image[] }[];
  /** No agent may change a file. */
  planMode: boolean;
  /** A command that the user typed. */
  shell?: { seq: number; command: string; cutShort?: "orphaned" | "interrupted" };
  mergeQueue: { name: string; attempt: number; byUser: boolean }[];
  merge?: Merge;
  /** Dependency manifests that merges changed, which the user's installed packages may not reflect. */
  changedManifests: string[];
  /** The checks being run on the lead's own work, and the latest verdict on its workspace. */
  verifying?: { seq: number; tree: string };
  verdict?: { tree: string; passed: boolean; text: string; told: boolean };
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
    approvals: [],
    answers: [],
    grantCalls: [],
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

export function roleOf(state: State, agent: Agent): Role | undefined {
  const role = agent.name === LEAD ? state.roles.lead : state.roles.child;
  if (!role || !agent.offered) return role;
  const { tools, hash, chars } = agent.offered;
  return { ...role, tools: [...role.tools, ...tools], hash: digest(role.hash + hash), chars: role.chars + chars };
}

export function limitsOf(state: State): Limits {
  if (!state.setup) throw new Error("the log has no session.opened");
  return state.setup.limits;
}

export function isActive(child: Child): boolean {
  return child.status !== "finished";
}

export function hasUnmergedWork(child: Child): boolean {
  return child.tree !== undefined && child.tree !== child.base;
}

export function isQueuedToMerge(state: State, name: string): boolean {
  return state.merge?.name === name || state.mergeQueue.some((entry) => entry.name === name);
}
