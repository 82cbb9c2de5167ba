import type { SessionUpdate, ToolCall } from "@agentclientprotocol/sdk";
import { messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import type { Client } from "../protocol/client.ts";
import type { Notification, Progress } from "../protocol/notifications.ts";
import type { Team } from "../protocol/team.ts";
import { LEAD } from "../protocol/team.ts";
import type { Item, Todo } from "../protocol/view.ts";
import { output, prose } from "./content.ts";
import { repositoryRoot, textBefore } from "./folders.ts";
import type { Outbox } from "./outbox.ts";
import { diffsOf } from "./patch.ts";
import { fileOf, toolCallOf } from "./tool-calls.ts";

const CHUNKS = {
  userMessage: "user_message_chunk",
  agentMessage: "agent_message_chunk",
  reasoning: "agent_thought_chunk",
} as const;

interface Message {
  sessionUpdate: (typeof CHUNKS)[keyof typeof CHUNKS];
  messageId: string;
  sentChars: number;
}

interface OpenCall {
  item: Item;
  /** The text of the file that it overwrites. */
  before?: string;
  /** What a child was last said to be doing. */
  doing?: string;
}

function wordsOf({ displayText, text, summary, attachments = [] }: Item): string {
  const images = attachments.length > 0 ? `\n\n[with ${plural(attachments.length, "image")}]` : "";
  return (displayText ?? text ?? summary?.join("\n") ?? "") + images;
}

/** Shows a session's view in the editor. */
export class Presenter {
  readonly #client: Client;
  readonly #outbox: Outbox;
  readonly #folder: string;
  readonly #messages = new Map<string, Message>();
  readonly #calls = new Map<string, OpenCall>();
  #isInWorktree = false;
  #usage = "";

  constructor(client: Client, outbox: Outbox, folder: string) {
    this.#client = client;
    this.#outbox = outbox;
    this.#folder = folder;
  }

  apply({ method, params }: Notification): void {
    if (method === "item/started" || method === "item/updated" || method === "item/completed") {
      // The editor has already shown what the user sent.
      if (params.item.kind !== "userMessage") this.#showItem(params.item, true);
    } else if (method === "item/delta") this.#extend(params.itemId, params.delta);
    else if (method === "session/todoListChanged") this.#showPlan(params.items);
    else if (method === "divisi/team") this.showTeam(params.team);
    else if (method === "divisi/warning") this.#outbox.warn(params.text);
    else if (method === "divisi/progress") this.#showTrouble(params.agent, params.progress);
  }

  replay(items: Item[], { busy, todos }: Team): void {
    for (const item of items)
      this.#showItem(item.status === "inProgress" && !busy ? { ...item, status: "cancelled" } : item, false);
    if (todos.length > 0) this.#showPlan(todos);
  }

  /** A call that is under way, as the editor has it. */
  openCall(itemId: string): ToolCall | undefined {
    const open = this.#calls.get(itemId);
    return open && toolCallOf(open.item, this.#folder, open.before);
  }

  showTeam({ members, context, usage, worktree }: Team): void {
    this.#isInWorktree = worktree !== null;
    for (const [toolCallId, call] of this.#calls) {
      const member = members.find(({ name }) => name === call.item.subagentId);
      const doing = member && `${member.state}: ${member.action}`;
      if (doing !== call.doing)
        this.#outbox.send({ sessionUpdate: "tool_call_update", toolCallId, content: output(doing) });
      call.doing = doing;
    }
    const cost = usage.cost === undefined ? undefined : { amount: usage.cost, currency: "USD" };
    const latest = { used: Math.round(context.usedTokens), size: context.windowTokens, cost };
    if (latest.used > 0 && JSON.stringify(latest) !== this.#usage)
      this.#outbox.send({ sessionUpdate: "usage_update", ...latest });
    this.#usage = JSON.stringify(latest);
  }

  /** A call that shows what a child's merge changed, or else all that the session has. */
  showChanges(call: ToolCall, subagentId?: string): void {
    const changes = this.#client
      .query("divisi/diff", { sessionId: this.#outbox.sessionId, subagentId })
      .then(({ patch }) => (patch ? diffsOf(patch, repositoryRoot(this.#folder)) : { content: prose("No changes.") }))
      .catch((error) => ({ content: prose(`The changes cannot be shown: ${messageOf(error)}`) }));
    this.#outbox.send(
      changes.then(
        (found): SessionUpdate => ({
          sessionUpdate: "tool_call",
          ...call,
          ...found,
          kind: "edit",
          content: [...(call.content ?? []), ...found.content],
        }),
      ),
    );
  }

  #showItem(item: Item, isLive: boolean): void {
    const { kind, fallbackText = "" } = item;
    // The host has only a child's latest diff, which an old notice may not be about.
    const merged = isLive && kind === "divisiNotice" && /^(\S+): merged\. /.exec(fallbackText)?.[1];
    if (kind === "userMessage" || kind === "agentMessage" || kind === "reasoning")
      this.#showMessage(item, CHUNKS[kind]);
    else if (merged) this.showChanges(toolCallOf(item, this.#folder), merged);
    else this.#showCall(item, isLive);
  }

  #showMessage(item: Item, sessionUpdate: Message["sessionUpdate"]): void {
    const { itemId, status, revision } = item;
    // A reply that is retried starts afresh. What was sent cannot be taken back, so it becomes a new message.
    if (status === "inProgress" || !this.#messages.has(itemId))
      this.#messages.set(itemId, { sessionUpdate, messageId: `${itemId}.${revision}`, sentChars: 0 });
    this.#extend(itemId, wordsOf(item).slice(this.#messages.get(itemId)?.sentChars));
    if (status !== "inProgress") this.#messages.delete(itemId);
  }

  #extend(itemId: string, text: string): void {
    const message = this.#messages.get(itemId);
    if (!message || !text) return;
    const { sessionUpdate, messageId } = message;
    message.sentChars += text.length;
    this.#outbox.send({ sessionUpdate, messageId, content: { type: "text", text } });
  }

  #showCall(item: Item, isLive: boolean): void {
    const known = isLive ? this.#calls.get(item.itemId) : undefined;
    const isAboutToWrite = isLive && item.tool === "write_file" && item.status === "inProgress" && !this.#isInWorktree;
    const path = isAboutToWrite ? fileOf(item, this.#folder) : undefined;
    const before = known ? known.before : path && textBefore(this.#folder, path);
    if (item.status === "inProgress") this.#calls.set(item.itemId, { item, before });
    else this.#calls.delete(item.itemId);
    const call = toolCallOf(item, this.#folder, before);
    this.#outbox.send(known ? { sessionUpdate: "tool_call_update", ...call } : { sessionUpdate: "tool_call", ...call });
  }

  #showPlan(todos: Todo[]): void {
    this.#outbox.send({
      sessionUpdate: "plan",
      entries: todos.map(({ text, status }) => ({
        content: text,
        priority: "medium",
        status: status === "inProgress" ? "in_progress" : status,
      })),
    });
  }

  #showTrouble(agent: string, progress: Progress): void {
    const who = agent === LEAD ? "" : `${agent}: `;
    if (progress.type === "warning") this.#outbox.warn(who + progress.text);
    if (progress.type === "retry")
      this.#outbox.warn(`${who}${progress.reason} Attempt ${progress.attempt} of ${progress.attemptsMax} failed.`);
  }
}
