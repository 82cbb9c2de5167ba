import * as z from "zod/mini";
import { APPROVAL_MODE, AUDIT, BUDGETS, ENFORCE, GRANTS, RULES } from "./access-schema.ts";
import { EXTENSION_SETTINGS } from "./extension-schema.ts";
import { dictionary, flag, seconds, text, texts, webAddress, whole } from "./fields.ts";
import { LOCAL_SETTINGS } from "./local-schema.ts";
import { MODEL_SETTINGS } from "./model-schema.ts";

const shared = {
  $schema: z.optional(z.string()),
  rules: z.optional(RULES),
  grants: z.optional(GRANTS),
  /** Each entry is checked by itself, so that one written for another program costs only that server. */
  mcpServers: z.optional(z.record(z.string(), z.unknown())),
  /** So is each hook. */
  hooks: z.optional(z.record(z.string(), z.unknown())),
  budgets: z.optional(BUDGETS),
  audit: z.optional(AUDIT),
};

export const SETTINGS = z.strictObject({
  ...MODEL_SETTINGS,
  ...LOCAL_SETTINGS,
  ...EXTENSION_SETTINGS,
  checks: texts,
  install: z.optional(text),
  children: flag,
  maxAgents: whole(1, 256),
  maxSteps: whole(1, 1e9),
  maxChildSteps: whole(1, 1e9),
  timeouts: z.optional(z.strictObject({ firstTokenSeconds: seconds, progressSeconds: seconds, checkSeconds: seconds })),
  worktrees: z.optional(z.strictObject({ dir: z.optional(text), include: texts, setup: z.optional(text) })),
  sandbox: z.optional(
    z.strictObject({ writable: texts, readable: texts, engine: z.optional(z.enum(["bubblewrap", "landlock"])) }),
  ),
  atlas: z.optional(
    z.strictObject({
      enabled: flag,
      packTokens: whole(0, 100_000),
      /** A local model by name, one in a folder, or with `url` a model of that endpoint. */
      embeddings: z.optional(
        z.strictObject({
          model: z.optional(text),
          folder: z.optional(text),
          url: z.optional(webAddress),
          key: z.optional(text),
        }),
      ),
    }),
  ),
  peers: z.optional(z.enum(["repository", "all", "off"])),
  /** Told when a session in the background host needs a person, or ends a turn. */
  webhook: z.optional(z.strictObject({ url: text, headers: dictionary })),
  disableAllHooks: flag,
  trustedFolders: texts,
  approvalMode: z.optional(APPROVAL_MODE),
  ...shared,
});

export const ADMIN_SETTINGS = z.strictObject({ ...shared, enforce: z.optional(ENFORCE) });

/** A project's .mcp.json. */
export const SERVERS = z.object({ mcpServers: shared.mcpServers });

export type Settings = z.infer<typeof SETTINGS>;
export type AdminSettings = z.infer<typeof ADMIN_SETTINGS>;
