/** What a host sends unasked. */
import type { WireError } from "./rpc.ts";
import type { Room } from "./sharing.ts";
import type { Team } from "./team.ts";
import type {
  Answer,
  ApprovalMode,
  ApprovalOption,
  ApprovalRequest,
  Attention,
  EffortTier,
  GoalInfo,
  Item,
  Person,
  SessionInfo,
  Todo,
  TurnEnd,
  UserInputRequest,
} from "./view.ts";

interface InSession {
  sessionId: string;
}

/** Notifications that have a place in a session's view. */
export interface ViewNotifications {
  "turn/started": { turnId: string; commandId: string };
  "turn/completed": TurnEnd & { durationMs?: number };
  "turn/unqueued": { turnId: string; commandId: string };
  "turn/retracted": { turnId: string; commandId: string; outcome: "accepted" | "declined" };
  "turn/retryScheduled": {
    turnId: string;
    attempt: number;
    nextAttempt: number;
    maxAttempts: number;
    retryDelayMs: number;
    reason: string;
  };
  /** The lead has answered, and the turn waits for checks, a review or the goal's judge. */
  "turn/foregroundCompleted": { turnId: string; blockingAgents: string[] };
  "item/started": { item: Item };
  "item/updated": { item: Item };
  "item/completed": { item: Item };
  "item/delta": { itemId: string; field: string; delta: string };
  "approval/requested": ApprovalRequest;
  "approval/resolved": Pick<ApprovalRequest, "approvalId" | "itemId" | "turnId" | "subagentOrigin"> & {
    decision: ApprovalOption["decision"];
    policyResult: "allow" | "deny";
    resolvedBy: "user" | "policy";
    stageEvidence: never[];
    divisiBy?: Person;
  };
  "userInput/requested": UserInputRequest;
  "userInput/settled": {
    userInputId: string;
    outcome: "answered" | "cancelled" | "interrupted" | "clarified";
    answers: Answer[];
    clarification: { content: string; format: string } | null;
    decidedAt: null;
    decidedByCommandId: null;
    reason: null;
  };
  "session/modelChanged": { providerId: string; modelId: string; source: "user" };
  "session/approvalModeChanged": {
    mode: ApprovalMode;
    commandId: string;
    clientName: string;
    source: "approvalReconfigure";
  };
  "session/reasoningEffortChanged": { reasoningEffort: EffortTier; source: "user" };
  "session/goalChanged": { goal: GoalInfo | null };
  "session/branchChanged": { branch: string | null; workspaceRoot: string; vcs: "git" };
  "session/contextUsage": { usedTokens: number; windowTokens: number; pressure: "normal" | "warning" };
  "session/nameChanged": { name: string };
  "session/todoListChanged": { items: Todo[]; revision: number; sourceTool: "plan" };
  "session/tokenUsage": {
    turnId: string;
    modelId: string | null;
    promptTokens: number;
    totalTokens: number;
    usage: { inputTokens: number; outputTokens: number; cachedTokens: number; reasoningTokens: number };
    cumulative: {
      promptTokens: number;
      outputTokens: number;
      totalTokens: number;
      cost?: { usd: number; partial: boolean };
    };
  };
  "divisi/rewound": { point: string; conversation: boolean };
}

interface RecordPosition {
  id: string;
  sequence: number;
}

export interface Cursored extends InSession {
  viewCursor: string;
  /** The record that it comes from, or else the latest. A delta and the opening of a streamed item have none. */
  sourceRange?: { stream: { kind: "session"; id: string }; first: RecordPosition; last: RecordPosition };
}

export type Notifications = { [Method in keyof ViewNotifications]: ViewNotifications[Method] & Cursored } & {
  "session/started": { session: SessionInfo };
  "session/closed": InSession & { reason: "idle" | "hostShutdown"; viewCursor: null };
  "session/statusChanged": InSession & {
    status: SessionInfo["status"];
    attention?: Attention[];
    viewCursor: string | null;
  };
  "skill/changed": InSession;
  "session/listChanged": { session: SessionInfo };
  /** The client read too slowly, and what lies between these cursors was dropped. `view/page` has it. */
  "view/gap": InSession & { after: string; next: string };
  /** The call of a client's tool is no longer wanted. */
  "divisi/tool/cancelled": InSession & { callId: string };
  "divisi/team": InSession & { team: Team };
  "divisi/room": InSession & { room: Room };
  /** The session has nothing left to do. With `failure`, its work ended in an error that is not in the log. */
  "divisi/idle": InSession & { failure?: WireError };
  "divisi/warning": InSession & { text: string };
  /** Streaming and retries of every agent, as they happen. */
  "divisi/progress": InSession & { agent: string; progress: Progress };
  /** Each record of the log, for a client with the `divisiEvents` capability. */
  "divisi/event": InSession & { event: object };
};

export type Progress =
  | { type: "text" | "reasoning"; text: string }
  | { type: "retry"; attempt: number; attemptsMax: number; waitMs: number; reason: string }
  | { type: "warning"; text: string };

export type Notification = {
  [Method in keyof Notifications]: { method: Method; params: Notifications[Method] };
}[keyof Notifications];
export type ViewEvent = Extract<Notification, { method: keyof ViewNotifications }>;

export interface HostRequests {
  /** The reply to these two changes nothing. A command gives the answer. */
  "approval/request": { params: ApprovalRequest & Cursored; result: object };
  "userInput/request": { params: UserInputRequest & Cursored; result: object };
  "divisi/tool/call": {
    params: InSession & { callId: string; name: string; input: Record<string, unknown> };
    result: { text: string; isError?: boolean };
  };
}

/** Whether it has a place of its own in a view. A status names a cursor without taking one. */
export function isViewEvent(message: { id?: unknown; method?: string; params?: unknown }): message is ViewEvent {
  const { id, method, params } = message;
  return (
    id === undefined &&
    method !== "session/statusChanged" &&
    typeof (params as Partial<Cursored> | undefined)?.viewCursor === "string"
  );
}

/** The session, or the child's view, that it is about. */
export function viewOf({ params }: Notification): string {
  return "sessionId" in params ? params.sessionId : params.session.sessionId;
}
