/** Methods that read what a session has done. */
import * as z from "zod/mini";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { catchUp } from "../catch-up.ts";
import { describeOpened } from "../describe.ts";
import { mainTextOf } from "../view/clip.ts";
import { parseViewId, requireCursor } from "../view/cursors.ts";
import { findInView, PAGE_MAX, readPage } from "../view/history.ts";
import { type Handlers, inSession } from "./method.ts";

const VIEW_ID_CHARS_MAX = 256;

const limit = (): z.ZodMiniNumber => z.int().check(z.gte(1), z.lte(PAGE_MAX));

/** Up to this much text fits a frame even if every character has to be escaped. */
const OUTPUT_BYTES_MAX = 1536 * 1024;

const isMidCharacter = (bytes: Buffer, at: number): boolean => ((bytes[at] ?? 0) & 0xc0) === 0x80;

function sliceOf(bytes: Buffer, from: number, length: number): Buffer {
  let aligned = from;
  while (isMidCharacter(bytes, aligned)) aligned++;
  if (aligned > from)
    throw new ProtocolError("invalidParams", `offsetBytes is inside a character. Use ${aligned}.`).with({
      alignedNextOffset: aligned,
    });
  let end = from + Math.min(length, OUTPUT_BYTES_MAX);
  while (isMidCharacter(bytes, end)) end--;
  // One character at least, so that a reader always gets on.
  if (end === from) for (end++; isMidCharacter(bytes, end); ) end++;
  return bytes.subarray(from, end);
}

type Names = "item/readOutput" | `view/${"page" | "subscribe" | "unsubscribe"}` | `divisi/${"outcome" | "export"}`;

export const VIEW_METHODS: Handlers<Names> = {
  "view/page": {
    isCommand: false,
    isBulky: true,
    params: () =>
      inSession({
        cursor: z.optional(z.string()),
        direction: z.optional(z.enum(["forward", "backward"])),
        limit: limit(),
      }),
    run({ sessionId, ...page }, { host }) {
      const view = parseViewId(sessionId);
      return readPage(host.stored(view.session), view, { ...page, upTo: host.find(view.session)?.view.seq });
    },
  },
  "item/readOutput": {
    isCommand: false,
    isBulky: true,
    params: () =>
      inSession({
        itemId: z.string(),
        outputRef: z.string(),
        offsetBytes: z.optional(z.int().check(z.gte(0))),
        lengthBytes: z.optional(z.int().check(z.gte(1))),
      }),
    async run({ sessionId, itemId, outputRef, offsetBytes = 0, lengthBytes = OUTPUT_BYTES_MAX }, { host }) {
      const { session, agent } = parseViewId(sessionId);
      const found = await findInView(
        host.stored(session),
        session,
        (each) => each.agent === agent && "item" in each.params && each.params.item.itemId === itemId,
      );
      if (!found || !("item" in found.params))
        throw new ProtocolError("notFound", "The log has no such item in this view.");
      if (![itemId, `divisi:${itemId}`].includes(outputRef))
        throw new ProtocolError("outputUnavailable", "The item has no such output. Give the id of its outputRef.");
      const whole = Buffer.from(mainTextOf(found.params.item));
      const part = sliceOf(whole, offsetBytes, lengthBytes);
      const eof = offsetBytes + part.length >= whole.length;
      return {
        content: part.toString(),
        encoding: "utf8",
        mediaType: "text/plain",
        offsetBytes,
        byteLen: part.length,
        eof,
      };
    },
  },
  "view/subscribe": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ after: z.optional(z.string()) }),
    async run({ sessionId, after }, { host, connection }) {
      const { session } = parseViewId(sessionId);
      host.stored(session);
      if (sessionId.length > VIEW_ID_CHARS_MAX)
        throw new ProtocolError("sessionNotFound", "No view has so long a name.");
      // A cursor that is refused must leave a subscriber subscribed.
      requireCursor(after, host.find(session)?.state.seq);
      if (after !== undefined || !connection.watches(sessionId))
        connection.watchFromHere(sessionId, after === undefined ? "live" : "catchingUp");
      if (after !== undefined) await catchUp(host, connection, sessionId, after);
      return { viewCursor: host.find(session)?.cursor ?? (await describeOpened(host, session, "excluded")).viewCursor };
    },
  },
  "view/unsubscribe": {
    isCommand: false,
    params: () => inSession({}),
    run({ sessionId }, { connection }) {
      connection.unwatch(sessionId);
      return {};
    },
  },
  "divisi/outcome": {
    isCommand: false,
    params: () => inSession({ turnId: z.optional(z.string()) }),
    run: ({ sessionId, turnId }, { host }) => host.loaded(sessionId).outcome(turnId),
  },
  "divisi/export": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({ format: z.enum(["markdown", "html"]) }),
    async run({ sessionId, format }, { host }) {
      host.stored(sessionId);
      return { text: await host.platform.export(sessionId, format) };
    },
  },
};
