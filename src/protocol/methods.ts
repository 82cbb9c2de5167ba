/** Every method, with its parameters and result. docs/protocol-methods.md lists them. */
import type { Cursored, ViewEvent } from "./notifications.ts";
import type {
  Answers,
  ClientServer,
  ClientTool,
  Environment,
  GrantInfo,
  HookInfo,
  PeerInfo,
  PromptEntry,
  ProviderChoice,
  SkillEntry,
  WorkflowEntry,
} from "./setup.ts";
import type { HostStatus, Launch, LinkInfo, Overview, Room, Shared, Site } from "./sharing.ts";
import type { Outcome, RewindPoint, Team, WorktreeInfo } from "./team.ts";
import type {
  Answer,
  ApprovalMode,
  ApprovalRequest,
  ChildResult,
  Comment,
  DiffAnchor,
  EffortTier,
  InputPart,
  Item,
  Person,
  SessionInfo,
  TaskInfo,
  TurnEnd,
  UserInputRequest,
} from "./view.ts";

interface InSession {
  sessionId: string;
}

interface Ack {
  commandId: string;
  status: "accepted";
}

/** What a client brings to a session. It holds for as long as the session is loaded, and is not stored. */
export interface Equipment {
  config?: { mcpServers?: Record<string, ClientServer> };
  divisiTools?: ClientTool[];
  divisiAnswers?: Answers;
  /** For the background host, which does store it. */
  divisiLaunch?: Launch;
}

export interface Greeting {
  serverInfo: { name: string; version: string };
  userAgent: string;
  museHome: string;
  platformFamily: "unix";
  platformOs: "macos" | "linux";
  schema: { version: 1; fingerprint: string };
  grantedCapabilities: string[];
  experimentalApi: boolean;
  sessionDurability: "durable" | "ephemeral";
}

export interface SessionFilter {
  sessionId?: { anyOf: string[] };
  text?: { fields: ("name" | "title")[]; allOf?: string[]; anyOf?: string[] };
}

export interface Opened {
  session: SessionInfo;
  viewCursor: string;
  history: { mode: "inline" | "none"; items: Item[] | null; snapshot: null; noneReason?: string };
  pendingRequests: ({ viewCursor: string } & (
    | { kind: "userInput"; userInputId: string }
    | { kind: "approval"; approvalId: string }
  ))[];
  lastTurn?: TurnEnd;
}

export interface ModelEntry {
  providerId: string;
  modelId: string;
  displayLabel: string;
  description: null;
  contextLimit: number;
  outputLimit: number;
  cost: { input: string; cached: string; output: string; currency: "USD" } | null;
  isActive: boolean;
  isDefault: boolean;
  profileId: null;
  releaseDate: null;
}

type Call<Params, Result> = { params: Params; result: Result };
type OnChild<More = unknown> = Call<InSession & { subagentId: string } & More, Ack>;
type OnGoal<More = unknown> = Call<InSession & More, Ack & { turnId?: string }>;
type OnRun<More = unknown, Result = Ack> = Call<InSession & { workflowRunId: string } & More, Result>;
type OnQuestion<More = unknown> = Call<InSession & { userInputId: string } & More, Ack & { userInputId: string }>;

/** Methods that only read. */
export interface Queries {
  initialize: Call<
    {
      clientInfo: { name: string; version: string };
      capabilities?: {
        userInputDialogs?: boolean;
        requestedCapabilities?: string[];
        optOutNotificationMethods?: string[];
      };
    },
    Greeting
  >;
  "session/read": Call<InSession & { excludeItems?: boolean }, Opened>;
  "session/list": Call<
    { workspaceRoot?: string; cursor?: string | null; limit?: number; updatedAfter?: string; filter?: SessionFilter },
    { sessions: SessionInfo[]; nextCursor: string | null; appliedFilter?: SessionFilter }
  >;
  "model/list": Call<
    Partial<InSession>,
    { models: ModelEntry[]; providerId: string; profileId: null; source: "bundledCatalog" }
  >;
  "skill/list": Call<Partial<InSession>, { skills: SkillEntry[]; divisiProblems: string[] }>;
  "divisi/memory": Call<Partial<InSession>, { path: string; text: string }>;
  "view/page": Call<
    InSession & { cursor?: string; direction?: "forward" | "backward"; limit: number },
    { events: ViewEvent[]; nextCursor: string | null }
  >;
  "view/subscribe": Call<InSession & { after?: string }, { viewCursor: string }>;
  "view/unsubscribe": Call<InSession, object>;
  "approval/listPending": Call<
    InSession,
    { approvals: (ApprovalRequest & Cursored)[]; userInputs: (UserInputRequest & Cursored)[] }
  >;
  "item/readOutput": Call<
    InSession & { itemId: string; outputRef: string; offsetBytes?: number; lengthBytes?: number },
    { content: string; encoding: "utf8"; mediaType: string; offsetBytes: number; byteLen: number; eof: boolean }
  >;
  "hook/list": Call<InSession, { hooks: HookInfo[] }>;
  "task/list": Call<InSession, { tasks: TaskInfo[] }>;
  "divisi/task/output": Call<InSession & { taskId: string }, { text: string }>;
  "usage/read": Call<object, object>;
  "divisi/worktrees": Call<InSession, { worktrees: WorktreeInfo[] }>;
  "divisi/mergeQueue": Call<InSession, { entries: Team["mergeQueue"] }>;
  "divisi/grants": Call<InSession, { grants: GrantInfo[] }>;
  /** For `find`, the one target is the question. */
  "divisi/atlas": Call<
    InSession & {
      ask: "find" | "map" | "outline" | "symbol" | "impact" | "split";
      targets?: string[];
      pattern?: string;
      parts?: number;
    },
    { text: string }
  >;
  /** `waiting` are the senders whose messages are held for the user's consent. */
  "divisi/peer/list": Call<
    InSession,
    { peers: PeerInfo[]; waiting: { id: string; folder: string; messages: string[] }[] }
  >;
  "divisi/mcp/prompts": Call<InSession, { prompts: PromptEntry[]; problems: string[] }>;
  "divisi/mcp/prompt": Call<
    InSession & { server: string; name: string; arguments: Record<string, string> },
    { text: string }
  >;
  "divisi/environment": Call<object, Environment>;
  "divisi/providers": Call<object, { providers: ProviderChoice[] }>;
  "divisi/files": Call<{ query: string }, { paths: string[] }>;
  "divisi/team": Call<InSession, Team>;
  /**
   * With `at`, it is as of that record, only as much of the log is read as it takes, and `omitted` is a lower bound.
   * `viewCursor` is where to subscribe from.
   */
  "divisi/transcript": Call<
    InSession & { limit: number; at?: number | "latest" },
    { items: Item[]; omitted: number; viewCursor: string }
  >;
  "divisi/diff": Call<InSession & { subagentId?: string; at?: number }, { patch: string }>;
  "divisi/overview": Call<InSession & { at?: number }, Overview>;
  "divisi/check/output": Call<InSession & { record: number }, { text: string }>;
  /** Records of the log. Without `after`, from the start of the latest turn. */
  "divisi/events": Call<InSession & { after?: number; limit: number }, { events: object[]; hasMore: boolean }>;
  "divisi/room": Call<InSession, Room & { you: Person }>;
  "divisi/comments": Call<InSession, { comments: Comment[] }>;
  "divisi/share/list": Call<InSession, { links: LinkInfo[] }>;
  "divisi/host/status": Call<object, HostStatus>;
  "divisi/workflow/list": Call<InSession, { workflows: WorkflowEntry[] }>;
  "divisi/outcome": Call<InSession & { turnId?: string }, Outcome>;
  "divisi/export": Call<InSession & { format: "markdown" | "html" }, { text: string }>;
}

/** Methods that change something. Each also takes a `commandId`, and a repeat gets the first one's reply. */
export interface Commands {
  "session/start": Call<
    Equipment & {
      sessionId?: string;
      workspaceRoot?: string;
      providerId?: string | null;
      modelId?: string;
      approvalMode?: ApprovalMode | null;
    },
    Pick<Opened, "session" | "viewCursor">
  >;
  /** `divisiFolder` is where it goes on if its own folder has moved. */
  "session/resume": Call<
    InSession & Equipment & { cursor?: string | null; excludeItems?: boolean; divisiFolder?: string },
    Opened
  >;
  "session/sideChat": Call<InSession, Opened>;
  "session/fork": Call<InSession & Equipment & { cutPoint?: { lastTurnId: string }; excludeItems?: boolean }, Opened>;
  "session/rename": Call<InSession & { name: string }, Ack & { name: string }>;
  "session/compact": Call<
    InSession & { divisiFocus?: string },
    { commandId: string; status: "accepted" | "noop"; reason?: string }
  >;
  /** `before` is the text that was edited. What sessions have changed since then is kept. */
  "divisi/memory/save": Call<Partial<InSession> & { before: string; text: string }, Ack>;
  "session/userShell": Call<InSession & { commandText: string }, Ack>;
  "session/setModel": Call<InSession & { model: { providerId?: string; modelId: string } }, Ack>;
  "session/setReasoningEffort": Call<InSession & { reasoningEffort: EffortTier }, Ack>;
  "session/setApprovalMode": Call<
    InSession & { mode: ApprovalMode },
    Ack & { applyOutcome: "completed"; effectiveMode: NonNullable<SessionInfo["approvalMode"]> }
  >;
  "turn/start": Call<
    InSession & {
      input: InputPart[];
      ifBusy?: "queue" | "steer" | "replace";
      displayText?: string;
      reasoningEffort?: EffortTier;
      divisiOutputSchema?: Record<string, unknown>;
    },
    Ack & { turnId: string; startedNewTurn: boolean; disposition: "started" | "queued" | "steered" }
  >;
  "turn/steer": Call<InSession & { input: InputPart[]; expectedTurnId: string }, Ack & { turnId: string }>;
  "turn/interrupt": Call<InSession & { turnId?: string; retract?: boolean }, Ack & { turnId: string }>;
  "turn/cancel": Call<InSession & { turnId?: string }, Ack & { turnId: string }>;
  "turn/unqueue": Call<InSession & { turnId: string }, Ack & { turnId: string }>;
  "approval/decide": Call<
    InSession & {
      approvalId: string;
      choiceId?: string;
      requirementId?: ApprovalRequest["currentRequirementId"];
      feedback?: string | null;
    },
    Ack & { approvalId: string; terminal: true }
  >;
  "userInput/answer": OnQuestion<{ answers: Answer[] }>;
  "userInput/cancel": OnQuestion;
  "userInput/clarify": OnQuestion<{ clarification: { content: string; format: string } }>;
  "userInput/interrupt": OnQuestion<{ answers?: Answer[] }>;
  "task/background": Call<InSession & { taskId: string }, Ack & { taskId: string }>;
  "task/stop": Call<InSession & { taskId: string }, Ack & { taskId: string }>;
  "task/stopAll": Call<InSession, Ack>;
  "goal/set": OnGoal<{ objective: string }>;
  "goal/edit": OnGoal<{ objective: string }>;
  "goal/clear": OnGoal;
  "goal/pause": OnGoal;
  "goal/resume": OnGoal;
  "workflow/pause": OnRun;
  "workflow/cancel": OnRun;
  "workflow/resume": OnRun<unknown, Ack & { turnId: string }>;
  "workflow/childControl": OnRun<{ childId: string; attempt: number; action: "skip" | "retry" }>;
  "subagent/followupTask": OnChild<{ body: string }>;
  "subagent/resume": OnChild;
  "subagent/reopen": OnChild;
  "subagent/close": OnChild;
  "subagent/readResult": Call<InSession & { subagentId: string }, Ack & { divisiResult: ChildResult }>;
  "subagent/sendMessage": OnChild<{ body: string }>;
  "subagent/interrupt": OnChild;
  "subagent/stop": OnChild;
  "divisi/subagent/merge": OnChild<{ force?: boolean }>;
  "divisi/subagent/discard": OnChild;
  "divisi/turn/resume": Call<InSession, Ack & { turnId: string | null }>;
  "divisi/setPlanMode": Call<InSession & { enabled: boolean }, Ack>;
  "divisi/setChecks": Call<InSession & { enabled: boolean }, Ack>;
  "divisi/setGoal": Call<InSession & { condition: string | null }, Ack>;
  "divisi/setReviewer": Call<InSession & { role: string | null }, Ack>;
  "divisi/review": Call<
    InSession & { target?: string; base?: string; patch?: string; role?: string; focus?: string },
    Ack & { turnId: string }
  >;
  "divisi/workflow/run": Call<
    InSession & { workflow: string; inputs?: Record<string, string> },
    Ack & { turnId: string }
  >;
  "divisi/workflow/pause": Call<InSession, Ack>;
  "divisi/workflow/resume": Call<InSession & { item?: string }, Ack & { turnId: string }>;
  /** A command, because it first saves the present state. */
  "divisi/rewind/points": Call<InSession, { points: RewindPoint[] }>;
  "divisi/rewind": Call<
    InSession & { point: string; conversation: boolean; files: boolean },
    Ack & { changed: string[]; kept: string[]; overwritten: string[] }
  >;
  "divisi/grant/revoke": Call<{ name: string }, Ack>;
  "divisi/grant/restore": Call<{ name: string }, Ack>;
  /** With `accepted: false`, what the sender has sent is discarded, and more is refused. */
  "divisi/peer/accept": Call<InSession & { peerId: string; accepted?: boolean }, Ack>;
  /** With `wanted: false`, the request is withdrawn. */
  "divisi/control/request": Call<InSession & { wanted?: boolean }, Ack>;
  /** With `granted: false`, the request is declined. */
  "divisi/control/grant": Call<InSession & { personId: string; granted?: boolean }, Ack>;
  /** The owner takes control back, or the driver gives it back. */
  "divisi/control/return": Call<InSession, Ack>;
  "divisi/comment/add": Call<InSession & { text: string; anchor?: DiffAnchor }, Ack & { commentId: string }>;
  /** By default to the lead. */
  "divisi/comment/forward": Call<InSession & { commentId: string; subagentId?: string }, Ack>;
  "divisi/share/create": Call<InSession & { expiresInSeconds?: number; site?: Site }, Ack & Shared>;
  /** By default all of the session's. */
  "divisi/share/revoke": Call<InSession & { linkId?: string }, Ack & { revoked: LinkInfo[] }>;
  "divisi/host/stop": Call<object, Ack>;
  "divisi/session/close": Call<InSession, Ack>;
  "divisi/login": Call<{ model: string; apiKey?: string; baseUrl?: string }, Ack>;
  "divisi/trust": Call<{ trusted: boolean }, Ack>;
}

export type Methods = Queries & Commands;
