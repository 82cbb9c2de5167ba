import type { Hooks } from "../../host/server/platform.ts";
import type { Model } from "../../models/model.ts";
import type { ApprovalMode } from "../../protocol/view.ts";
import type { Settings } from "../../settings/schema.ts";
import type { Flags } from "./configure.ts";

export interface OpenOptions extends Hooks {
  /** By default a new one is made up. */
  id?: string;
  isNew?: boolean;
  /** Where a new session works, or one whose folder is gone; by default the current folder. */
  folder?: string;
  flags: Flags;
  /** A model that a client chose, in place of the command line's. */
  model?: string;
  /** The same for the approval mode. */
  approvalMode?: ApprovalMode;
  needs: { model?: boolean; commands?: boolean };
  /** Work that is being finished keeps the limits that it began with. */
  isFinishing?: boolean;
  /** In the background host: whether it keeps the model and modes of its log, or has just been given new flags. */
  keepsTerms?: boolean;
  isInteractive?: boolean;
  isEphemeral?: boolean;
  /** For programs, whose sessions have nothing to do with the current folder. */
  isServing?: boolean;
  /** A client's own MCP servers. */
  servers?: Record<string, object>;
  /** The demo brings its own. */
  given?: { folder: string; model: Model; settings: Settings };
}
