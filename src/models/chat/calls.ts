import type { CallPart } from "../../log/messages.ts";

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | null };
  extra_content?: { google?: { thought_signature?: string | null } | null } | null;
}

interface Draft {
  index: number | undefined;
  part: CallPart;
  /** Begun by nothing more than the previous call's name again, so it is a call only if arguments follow. */
  echo: boolean;
}

/** Assembles tool calls from Chat Completions chunks. Servers omit and reuse both indexes and ids. */
export class ChatCalls {
  readonly #drafts: Draft[] = [];

  get begun(): number {
    return this.#drafts.length;
  }

  /** Returns how many characters the chunk added. */
  read(chunk: unknown): number {
    const deltas = (chunk as { choices?: { delta?: { tool_calls?: unknown } }[] } | null)?.choices?.[0]?.delta;
    if (!Array.isArray(deltas?.tool_calls)) return 0;
    return deltas.tool_calls.reduce((chars: number, delta: CallDelta) => chars + this.#add(delta), 0);
  }

  parts(): CallPart[] {
    return this.#drafts.filter(({ echo, part }) => !echo || part.input).map(({ part }) => part);
  }

  #add(delta: CallDelta): number {
    const name = delta.function?.name ?? "";
    const fragment = delta.function?.arguments ?? "";
    const { part } = this.#draftFor(delta.index ?? undefined, delta.id ?? "", name);
    const chars = fragment.length + (part.name ? 0 : name.length);
    part.id ||= delta.id ?? "";
    part.name ||= name;
    part.input += fragment;
    const thoughtSignature = delta.extra_content?.google?.thought_signature;
    // Under the key that Gemini's own format uses.
    if (thoughtSignature) part.data = { google: { thoughtSignature } };
    return chars;
  }

  #draftFor(index: number | undefined, id: string, name: string): Draft {
    const candidates = this.#drafts.filter((draft) => index === undefined || draft.index === index);
    const open = candidates.findLast((draft) => id && draft.part.id === id) ?? candidates.at(-1);
    const differs = open && (name !== open.part.name || (id !== "" && id !== open.part.id));
    if (open && (!name || !open.part.name || !(differs || isComplete(open.part.input)))) return open;
    const draft: Draft = { index, part: { type: "call", id, name: "", input: "" }, echo: differs === false };
    this.#drafts.push(draft);
    return draft;
  }
}

function isComplete(input: string): boolean {
  if (!input.trimEnd().endsWith("}")) return false;
  try {
    JSON.parse(input);
    return true;
  } catch {
    return false;
  }
}
