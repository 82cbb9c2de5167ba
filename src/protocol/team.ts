/** Divisi's own account of a session: its agents, their work and how a turn ended. */
import type { ApprovalMode, Effort, Todo } from "./view.ts";

/** The name of the agent that the user talks to. */
export const LEAD = "lead";

export interface Spend {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  cost?: number;
  estimated?: boolean;
}

export type MemberState =
  | "idle"
  | "queued"
  | "working"
  | "waiting"
  | "paused"
  | "checking"
  | "finished"
  | "merged"
  | "refused"
  | "failed"
  | "stopped"
  | "discarded";

export interface Member {
  name: string;
  state: MemberState;
  action: string;
  task: string;
  role?: string;
  /** It has started and not yet finished. */
  active: boolean;
  unmerged: boolean;
  startedAtMs?: number;
  finishedAtMs?: number;
  usage: Spend;
  files: string[];
  /** Set once it has finished. */
  lines?: { added: number; removed: number };
}

export interface StepProgress {
  id: string;
  status: "waiting" | "running" | "done" | "failed" | "skipped";
  items: number;
  done: number;
  /** The names of items. */
  running: string[];
  failed: string[];
}

export interface WorkflowProgress {
  name: string;
  status: "running" | "pausing" | "paused" | "completed" | "failed";
  steps: StepProgress[];
}

/** The `result` of a forEach step is the list of its finished items' results. */
export interface WorkflowResult extends WorkflowProgress {
  steps: (StepProgress & { result?: unknown })[];
}

export interface Finding {
  severity: "serious" | "minor";
  path?: string;
  line?: number;
  text: string;
}

/** A session at one instant. The lead comes first. */
export interface Team {
  members: Member[];
  mergeQueue: { name: string; phase: "queued" | "checking" | "landing" }[];
  busy: boolean;
  /** The latest turn crashed, failed or was interrupted, and can be carried on. */
  unfinished: "crashed" | "stopped" | null;
  queuedTurns: { turnId: string; text: string }[];
  todos: Todo[];
  planMode: boolean;
  checks: { commands: string[]; detected: boolean; enabled: boolean };
  goal: string | null;
  /** The latest, even if it is over. */
  workflow: WorkflowProgress | null;
  approvalMode: ApprovalMode;
  model: string | null;
  effort: Effort | null;
  sandbox: boolean;
  /** With -w, the branch that holds the result so far. */
  worktree: { branch: string | null } | null;
  context: { usedTokens: number; windowTokens: number };
  usage: Spend;
  turnUsage: Spend;
}

/** How the latest turn ended. */
export interface Outcome {
  session: string;
  outcome: "completed" | "failed" | "interrupted";
  exitCode: number;
  answer: string;
  error?: string;
  changes: { files: number; added: number; removed: number; paths: string[] };
  /** The answer as a value, if the turn had a schema for it. */
  output?: unknown;
  checks: {
    status: "passed" | "failed" | "unchecked" | "unchanged";
    commands: string[];
    detected?: boolean;
    /** The user turned them off. */
    skipped?: boolean;
    /** Only the affected tests ran. */
    partial?: boolean;
    /** Every failure was there before the changes. */
    asBefore?: boolean;
    /** Old and flaky failures, and checks that could not run. */
    remarks?: string;
  };
  /** Tests that were removed or skipped, and check configuration that was changed. */
  flags?: string[];
  /** Of a review that the user asked for, or else on the lead's own edits. */
  findings?: Finding[];
  /** `text` is the evidence if it was met, and otherwise the condition. */
  goal?: { met: boolean; text: string };
  workflow?: WorkflowResult;
  /** With -w. */
  branch?: string;
  unmerged: { name: string; branch?: string; refused: boolean; recover: string }[];
  /** Manifests that merges changed in this turn. */
  reinstall: string[];
  /** Files that landed after a child had settled a conflict in them. */
  review: string[];
  usage: Spend;
}

export interface RewindPoint {
  id: string;
  timeMs: number;
  kind: "prompt" | "step" | "rewind";
  label: string;
  prompt?: string;
  /** What going back with the files would change. */
  files: string[];
}

export interface WorktreeInfo {
  /** An agent's name. */
  owner: string;
  /** Null once it has gone back to the pool. */
  path: string | null;
  branch: string | null;
  unmerged: boolean;
}
