/** Requests to one running server. */

import { type Client, ProtocolErrorCode, type RequestOptions } from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import { isObject } from "../base/json.ts";
import type { Folders } from "../base/paths.ts";
import { head } from "../base/text.ts";
import { explain, isAnswer, isBroken, isTimeout } from "./failures.ts";
import { DESCRIPTION_CHARS_MAX, type Listing, toolsOf } from "./listing.ts";
import { contentBlock, promptText, resourceBlock } from "./results.ts";
import { logPathOf } from "./server-log.ts";
import { type Target, titleOf } from "./target.ts";
import type { McpPrompt, McpResource, McpResult } from "./types.ts";
import type { Wire } from "./wire.ts";

const PAGES_MAX = 100;
const ITEMS_MAX = 2000;
const PING_MS = 2000;

/** Looser than the SDK's schemas, which refuse a whole list for one bad entry. */
const PAGE = z.looseObject({ nextCursor: z.nullish(z.string()) });
const note = z.pipe(
  z.nullish(z.string()),
  z.transform((text) => (text ? head(text, DESCRIPTION_CHARS_MAX) : undefined)),
);
const RESOURCE = z.object({ uri: z.string(), name: z.string(), description: note });
const TEMPLATE = z.object({ uriTemplate: z.string(), name: z.string(), description: note });
const PROMPT = z.object({
  name: z.string(),
  description: note,
  arguments: z._default(
    z.array(z.object({ name: z.string(), description: note, required: z._default(z.boolean(), false) })),
    [],
  ),
});

function valid<Item>(schema: z.ZodMiniType<Item>, entries: unknown[]): Item[] {
  return entries.flatMap((entry) => schema.safeParse(entry).data ?? []);
}

/** The error's text may hold the server's data, so it goes where results go, through the filters. */
function asResult(error: unknown): McpResult {
  if (!isAnswer(error)) throw error;
  return { blocks: [{ type: "text", text: error.message }], isError: true };
}

export class Connection {
  /** Once false, it takes no new request, and closes after those under way. */
  isUsable = true;
  readonly #client: Client;
  readonly #wire: Wire;
  readonly #target: Target;
  readonly #logPath: string;
  readonly #warn: (text: string) => void;
  #listing: Promise<Listing> | undefined;
  #definitions: Record<string, unknown>[] = [];
  #underWay = 0;

  constructor(client: Client, wire: Wire, options: { target: Target; folders: Folders; warn(text: string): void }) {
    this.#client = client;
    this.#wire = wire;
    this.#target = options.target;
    this.#logPath = logPathOf(options.folders, options.target.name);
    this.#warn = options.warn;
    client.onclose = () => {
      this.isUsable = false;
    };
  }

  get isIdle(): boolean {
    return this.#underWay === 0;
  }

  /** Rejects with the SDK's own error, for whoever is starting the server to explain. */
  firstListing(): Promise<Listing> {
    this.#listing = this.#list({ timeout: this.#target.startMs });
    return this.#listing;
  }

  listing(): Promise<Listing> {
    this.#listing ??= this.#request(undefined, (options) => this.#list(options)).catch((error: unknown) => {
      this.forgetListing();
      throw error;
    });
    return this.#listing;
  }

  forgetListing(): void {
    this.#listing = undefined;
  }

  call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<McpResult> {
    const schema = this.#definitions.find((tool) => tool.name === name)?.inputSchema;
    // Given the definition, the SDK never retries. Without its output schema, it never rejects a call that has run.
    const toolDefinition = { name, inputSchema: { ...(isObject(schema) && schema), type: "object" as const } };
    return this.#request(signal, (options) =>
      this.#client.callTool({ name, arguments: args }, { ...options, toolDefinition }).then(
        ({ content, structuredContent, isError }) => ({
          blocks: content.map(contentBlock),
          structured: structuredContent,
          isError: isError === true,
        }),
        asResult,
      ),
    );
  }

  read(uri: string, signal: AbortSignal): Promise<McpResult> {
    return this.#request(signal, (options) =>
      this.#client
        .readResource({ uri }, { ...options, cacheMode: "bypass" })
        .then(({ contents }) => ({ blocks: contents.map(resourceBlock), isError: false }), asResult),
    );
  }

  resources(signal: AbortSignal): Promise<McpResource[]> {
    return this.#request(signal, async (options) => {
      const [plain, templates] = await Promise.all([
        this.#pages("resources", "resources/list", "resources", options),
        this.#pages("resources", "resources/templates/list", "resourceTemplates", options),
      ]);
      return [
        ...valid(RESOURCE, plain).map((resource) => ({ ...resource, isTemplate: false })),
        ...valid(TEMPLATE, templates).map(({ uriTemplate, ...rest }) => ({
          uri: uriTemplate,
          ...rest,
          isTemplate: true,
        })),
      ];
    });
  }

  prompts(signal: AbortSignal): Promise<McpPrompt[]> {
    return this.#request(signal, async (options) =>
      valid(PROMPT, await this.#pages("prompts", "prompts/list", "prompts", options)),
    );
  }

  prompt(name: string, args: Record<string, string>, signal: AbortSignal): Promise<string> {
    return this.#request(signal, async (options) =>
      promptText(await this.#client.getPrompt({ name, arguments: args }, options)),
    );
  }

  close(): Promise<void> {
    this.isUsable = false;
    return this.#wire.close();
  }

  async #request<Result>(
    signal: AbortSignal | undefined,
    send: (options: RequestOptions) => Promise<Result>,
  ): Promise<Result> {
    const target = this.#target;
    this.#underWay++;
    try {
      return await send({ signal, timeout: target.callMs });
    } catch (error) {
      signal?.throwIfAborted();
      if (isBroken(error) || (isTimeout(error) && (await this.#isHung()))) this.isUsable = false;
      throw explain(error, { target, logPath: this.#logPath, isStarting: false, fault: this.#wire.fault });
    } finally {
      if (--this.#underWay === 0 && !this.isUsable) void this.close();
    }
  }

  /** A server that is only slow at one call keeps its process, and with it whatever it remembers. */
  async #isHung(): Promise<boolean> {
    if (this.#target.way.kind !== "stdio") return false;
    const timeout = Math.min(PING_MS, this.#target.callMs);
    return Promise.try(() => this.#client.ping({ timeout })).then(() => false, isTimeout);
  }

  async #list(options: RequestOptions): Promise<Listing> {
    const entries = await this.#pages("tools", "tools/list", "tools", options);
    this.#definitions = entries.filter(isObject);
    const instructions = this.#client.getInstructions();
    return {
      tools: toolsOf(entries, (tool, why) =>
        this.#warn(`${titleOf(this.#target.name)}: the tool "${tool}" is disabled, because ${why}.`),
      ),
      hasResources: this.#client.getServerCapabilities()?.resources !== undefined,
      ...(instructions && { instructions: head(instructions, DESCRIPTION_CHARS_MAX) }),
    };
  }

  async #pages(
    capability: "tools" | "resources" | "prompts",
    method: string,
    field: string,
    options: RequestOptions,
  ): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.[capability]) return [];
    const deadline = Date.now() + (options.timeout ?? 0);
    const cursors = new Set<string>();
    let items: unknown[] = [];
    for (let cursor: string | undefined; cursors.size < PAGES_MAX && items.length < ITEMS_MAX; cursors.add(cursor)) {
      const timeout = Math.max(1, deadline - Date.now());
      const page = await this.#client
        .request({ method, params: cursor ? { cursor } : {} }, PAGE, { ...options, timeout })
        .catch((error: unknown): z.infer<typeof PAGE> => {
          if (isAnswer(error) && error.code === ProtocolErrorCode.MethodNotFound) return {};
          throw error;
        });
      items = items.concat(page[field] ?? []);
      cursor = page.nextCursor ?? undefined;
      if (cursor && !cursors.has(cursor)) continue;
      if (items.length <= ITEMS_MAX) return items;
      break;
    }
    const kept = items.slice(0, ITEMS_MAX);
    this.#warn(`${titleOf(this.#target.name)} lists too many ${capability}. Only the first ${kept.length} are used.`);
    return kept;
  }
}
