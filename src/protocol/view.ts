/** What a client sees of a session. Shapes without `divisi` in their name or method are the Muse Session Protocol's. */

export type ApprovalMode = "allowAll" | "promptUnmatched" | "onRequest" | "denyUnmatched";
export const MODES_FROM_STRICTEST = ["denyUnmatched", "promptUnmatched", "onRequest", "allowAll"] as const;
export type Effort = "low" | "medium" | "high";
export const EFFORTS: Effort[] = ["low", "medium", "high"];
export const EFFORT_TIERS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"] as const;
/** Each stands for the nearest `Effort`. */
export type EffortTier = (typeof EFFORT_TIERS)[number];
export type Attention = "approvalPending" | "inputPending";

export interface SessionInfo {
  sessionId: string;
  status: "notLoaded" | "idle" | "running";
  activeTurnId: string | null;
  turnCount: number;
  path: string;
  createdAt: string;
  updatedAt: string;
  workspaceRoot: string | null;
  providerId: string | null;
  modelId: string | null;
  forkedFrom: { sessionId: string; commandId: string; cutCursor: string; cutExplicit: boolean } | null;
  name?: string;
  title?: string;
  attention?: Attention[];
  approvalMode?: { mode: ApprovalMode; source: "startup" | "approvalReconfigure"; lastCommandId: string | null };
  kind?: "subagent";
  parentSessionId?: string;
  sideFrom?: { sessionId: string; commandId: string; cutCursor: string };
}

export interface WorkflowChild {
  childId: string;
  attempt: number;
  label: string;
  /** Its step. */
  phase: string;
  status: "waiting" | "running" | "completed" | "failed" | "skipped";
  failureReason?: string;
}

export interface ChildResult {
  summary: string;
  /** The branch that holds its work. */
  artifactRefs: string[];
  evidenceRefs: string[];
}

/** Guests choose their own names. The id is the host's, and the same for as long as they keep the link and the browser. */
export interface Person {
  id: string;
  name: string;
}

/** A line of the session's diff, or with `subagentId` of a child's. `code` is its text. */
export interface DiffAnchor {
  subagentId?: string;
  path: string;
  line: number;
  side: "old" | "new";
  code: string;
}

export interface Comment {
  commentId: string;
  by: Person;
  timeMs: number;
  text: string;
  anchor?: DiffAnchor;
  /** The agent that has been given it. No agent sees a comment otherwise. */
  forwardedTo?: string;
}

export interface Item {
  itemId: string;
  /** A `divisiNotice` is a line of news, such as a check's result. It has `fallbackText`. */
  kind:
    | "userMessage"
    | "agentMessage"
    | "reasoning"
    | "toolCall"
    | "userShell"
    | "subagent"
    | "workflow"
    | "compaction"
    | "hookRun"
    | "divisiNotice";
  revision: number;
  status: "inProgress" | "completed" | "failed" | "cancelled";
  turnId: string | null;
  text?: string;
  displayText?: string;
  commandId?: string;
  steered?: boolean;
  attachments?: { type: "image"; mediaType: string }[];
  summary?: string[];
  tool?: string;
  callId?: string;
  args?: string;
  visibleOutput?: string;
  /** Some text was too long for a frame. `item/readOutput` has the whole of the item's main text. */
  truncated?: boolean;
  outputRef?: { id: string; kind: "text"; uri: string; byteLen: number; mediaType: string; availability: "available" };
  commandText?: string;
  exitCode?: number;
  subagentId?: string;
  childSessionId?: string;
  objective?: string;
  controlStatus?: "accepted" | "starting" | "running" | "resultReady";
  result?: ChildResult;
  workflowRunId?: string;
  label?: string;
  children?: WorkflowChild[];
  paused?: boolean;
  event?: string;
  runStatus?: "completed" | "blocked" | "failed" | "timedOut" | "cancelled";
  durationMs?: number;
  trigger?: "manual" | "auto";
  outcome?: "compacted";
  fallbackText?: string;
  /** In the background host, who sent a message or did what a notice tells of. */
  divisiBy?: Person;
  /** On the notice of a comment. */
  divisiComment?: Comment;
}

export type InputPart =
  | { type: "text"; text: string }
  | { type: "image"; mediaType: string; base64Data: string }
  | { type: "skill"; selector: string; arguments?: string };

export interface Answer {
  questionId: string;
  selectedLabel?: string;
  selectedLabels?: string[];
  freeText?: string;
  note?: string;
}

export interface GoalInfo {
  objective: string;
  status: "active" | "paused" | "completed";
  percentComplete: number;
}

export interface Todo {
  text: string;
  status: "pending" | "inProgress" | "completed";
}

export interface UserInputRequest {
  userInputId: string;
  itemId: string;
  toolCallId: string;
  toolName: string;
  turnId: string;
  /** `header` is the name of the agent that asks. */
  questions: {
    id: string;
    header: string;
    question: string;
    options: { label: string }[];
    selection: { mode: "single" };
  }[];
}

export interface ApprovalOption {
  choiceId: string;
  label: string;
  decision: "approved" | "approvedForSession" | "approvedPolicyAmendment" | "abort";
  scope: "once" | "session" | "localPersistent";
  rulePreview?: string;
  acceptsFeedback?: boolean;
}

export interface ApprovalRequest {
  approvalId: string;
  subject: {
    kind: "shell" | "network" | "fileAccess" | "tool";
    command?: string;
    host?: string;
    port?: number;
    path?: string;
    access?: string;
    toolName?: string;
    divisiOutsideSandbox?: boolean;
  };
  currentRequirementId: { approvalId: string; sourceIndex: number };
  availableChoices: ApprovalOption[];
  itemId: string;
  toolCallId: string;
  /** `check` for a command from the user's settings, which no call made. */
  toolName: string;
  rawArgs: string;
  taskId: string;
  turnId: string;
  judgeEscalated: false;
  protectedWrite: false;
  subagentOrigin?: { subagentId: string; childSessionId: string; childRunId: string };
  /** Why Divisi asks, and why the agent says that it needs this. */
  divisiWhy: string;
  divisiReason?: string;
}

export interface TurnEnd {
  turnId: string;
  terminal: "completed" | "failed" | "cancelled";
  reason?: string;
  error?: {
    kind: "stepLimit" | "configError" | "modelError" | "environmentError" | "logError";
    message: string;
    retryable: boolean;
  };
}

/** A command that runs in the background. One that an agent started has its call's item id. */
export interface TaskInfo {
  taskId: string;
  kind: "toolCall" | "userShell";
  tool: "bash";
  status: "inProgress";
  startedAt: string;
  divisiAgent: string;
  divisiCommand: string;
}
