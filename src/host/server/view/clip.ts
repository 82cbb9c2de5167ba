/** Keeps items small enough for a frame. */
import { head } from "../../../base/text.ts";
import type { ViewEvent } from "../../../protocol/notifications.ts";
import type { Item } from "../../../protocol/view.ts";

/** Three such texts fit in a frame even if every character has to be escaped. */
const TEXT_CHARS_MAX = 512 * 1024;
/** 64 KiB of UTF-8 at most. */
const CHILD_TEXT_CHARS_MAX = 16 * 1024;
const TEXTS = ["text", "displayText", "args", "visibleOutput", "commandText", "objective", "fallbackText"] as const;

/** What a reply may hold of a view, leaving room in its frame for the rest. */
export const VIEW_BYTES_MAX = 6 * 1024 * 1024;

export const bytesOf = (value: object): number => Buffer.byteLength(JSON.stringify(value));

/** What `item/readOutput` serves. */
export function mainTextOf({ visibleOutput, text, summary, result, objective }: Item): string {
  return visibleOutput ?? text ?? summary?.join("") ?? result?.summary ?? objective ?? "";
}

export function clipItem(item: Item): Item {
  const { itemId, kind, summary, result } = item;
  const charsMax = kind === "subagent" ? CHILD_TEXT_CHARS_MAX : TEXT_CHARS_MAX;
  const isLong = (text = ""): boolean => text.length > charsMax;
  const long = TEXTS.filter((key) => isLong(item[key]));
  if (long.length === 0 && !summary?.some((text) => isLong(text)) && !isLong(result?.summary)) return item;
  const byteLen = Buffer.byteLength(mainTextOf(item));
  return {
    ...item,
    ...Object.fromEntries(long.map((key) => [key, head(item[key] ?? "", charsMax)])),
    summary: summary?.map((text) => head(text, charsMax)),
    result: result && { ...result, summary: head(result.summary, charsMax) },
    truncated: true,
    outputRef: {
      id: itemId,
      kind: "text",
      uri: `divisi:${itemId}`,
      byteLen,
      mediaType: "text/plain",
      availability: "available",
    },
  };
}

export function clipEvent(event: ViewEvent): ViewEvent {
  if (!("item" in event.params)) return event;
  return { method: event.method, params: { ...event.params, item: clipItem(event.params.item) } } as ViewEvent;
}
