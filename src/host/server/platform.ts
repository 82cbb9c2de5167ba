import type { Services } from "../../agent/effect.ts";
import type { Folders } from "../../base/paths.ts";
import type { Extensions } from "../../extensions/extensions.ts";
import type { Event, Exhibit } from "../../log/schema.ts";
import type { ModelEntry } from "../../protocol/methods.ts";
import type { Environment, ProviderChoice } from "../../protocol/setup.ts";
import type { LinkInfo, Shared, Site } from "../../protocol/sharing.ts";
import type { ApprovalMode, Effort, EffortTier, Person, SessionInfo } from "../../protocol/view.ts";
import type { Settings } from "../../settings/schema.ts";
import type { Wanted } from "../../workspace/revisions.ts";
import type { Observer } from "../engine.ts";
import type { Peering } from "../peers/desk.ts";
import type { Session } from "../session.ts";

export interface Hooks {
  onEvent?(event: Event): void;
  onAppend?: Observer["onAppend"];
  onProgress?: Services["onProgress"];
  onWarning?(text: string): void;
  canAsk?: Services["canAsk"];
}

/** A session that this process has locked and wired up, with what can be changed while it is open. */
export interface OpenSession {
  session: Session;
  readonly effort: Effort | undefined;
  /** Absent when peer messages are off. */
  peering?: Peering;
  webhook: Settings["webhook"];
  /** Between turns. */
  setModel(name: string): Promise<void>;
  /** Undefined is that of the command line or the settings. */
  setEffort(tier: EffortTier | undefined): void;
  /** Of the user's folder. */
  branch(): string | null;
  /** The folders that the session holds, by owner. */
  worktrees(): Map<string, string>;
  exhibitOf(wanted?: Wanted): Promise<Exhibit>;
  close(): Promise<void>;
}

export interface OpenRequest {
  id: string;
  isNew: boolean;
  folder?: string;
  model?: string;
  approvalMode?: ApprovalMode;
  /** More MCP servers, in the shape of the settings. */
  servers?: Record<string, object>;
  /** What an earlier process left unfinished is ended, and not kept for the client to carry on. */
  endsLeftovers?: boolean;
  /** It goes on with the model and modes that its log has, whatever the command line says. */
  keepsTerms?: boolean;
}

/** What the background host, and each process that it starts for a session, knows of people. */
export interface Background {
  /** Whoever can open the socket. */
  owner: Person;
  isLinkLive(linkId: string): boolean;
}

/** What only the background host itself can do. */
export interface Supervision {
  /** Those that its processes have loaded. */
  sessions(): Promise<SessionInfo[]>;
  problems(): string[];
  stop(): void;
  share(session: string, site: Site, expiresAtMs: number): Promise<Shared>;
  links(session: string): LinkInfo[];
  revoke(session: string, linkId: string | undefined): LinkInfo[];
}

/** What the host needs from the machine and the command line that started it. */
export interface Platform {
  version: string;
  /** Of the protocol's schema. */
  fingerprint: string;
  folders: Folders;
  /** Where sessions start unless a client says otherwise. */
  folder: string;
  /** Its client is the terminal interface. */
  isInteractive: boolean;
  isEphemeral: boolean;
  background?: Background;
  supervision?: Supervision;
  /** As sessions record it. */
  realFolder(path: string): string;
  /** PROVIDER/ID, from as much as a client has said. */
  nameModel(provider: string | undefined, id: string | undefined): Promise<string | undefined>;
  changeGrant(name: string, revoked: boolean): Promise<void>;
  open(request: OpenRequest, hooks: Hooks): Promise<OpenSession>;
  environment(): Promise<Environment>;
  /** Those of `folder`. */
  extensions(): Promise<Extensions>;
  models(): Promise<Omit<ModelEntry, "isActive">[]>;
  providers(): Promise<ProviderChoice[]>;
  login(choice: { model: string; apiKey?: string; baseUrl?: string }): Promise<void>;
  trust(trusted: boolean): Promise<void>;
  /** The project's files, relative to `folder`. */
  files(): Promise<string[]>;
  export(session: string, format: "markdown" | "html"): Promise<string>;
}
