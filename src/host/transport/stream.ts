/** Serves one client over a pair of byte streams. */

import type { Readable, Writable } from "node:stream";
import { within } from "../../base/wait.ts";
import { FRAME_BYTES_MAX, type Frame, FrameReader, idAtStart } from "../../protocol/frames.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import type { Connection } from "../server/connection.ts";
import { type Dispatcher, isId } from "../server/dispatch.ts";
import type { Host } from "../server/host.ts";
import { Outbox } from "./outbox.ts";

const LAST_REPLIES_MS = 5_000;

export interface Served {
  /** Resolves once the client has left, or has sent its last request and that has had time for its reply. */
  ended: Promise<void>;
  /** Gives the client a while to read the rest, and forgets it. */
  finish(): Promise<void>;
}

function take(dispatcher: Dispatcher, frame: Frame): void {
  if (frame.kind === "json") dispatcher.receive(frame.value, frame.bytes);
  else if (frame.kind === "malformed")
    dispatcher.refuse(null, new ProtocolError("parseError", `A frame is one line of JSON in UTF-8: ${frame.problem}`));
  else {
    const given = idAtStart(frame.start);
    const id = isId(given) ? given : null;
    const error = new ProtocolError(
      id === null ? "parseError" : "inputTooLarge",
      "A frame may be 10 MiB at most. Send less at a time.",
    );
    dispatcher.refuse(id, error.with({ limitBytes: FRAME_BYTES_MAX }));
  }
}

/** Sees each frame first, and says whether it has dealt with it. No more is read meanwhile. */
export type Divert = (value: unknown, client: Attached) => Promise<boolean> | boolean;

export interface Attached {
  connection: Connection;
  dispatcher: Dispatcher;
  outbox: Outbox;
}

export function serveStreams(host: Host, input: Readable, output: Writable, divert?: Divert): Served {
  const lost = Promise.withResolvers<void>();
  const outbox = new Outbox(output, lost.resolve);
  const { connection, dispatcher, detach } = host.attach(outbox);
  const read = async (): Promise<void> => {
    const frames = new FrameReader();
    for await (const chunk of input.iterator({ destroyOnReturn: false })) {
      for (const frame of frames.push(chunk)) {
        if (outbox.isFull) await outbox.emptied();
        if (divert && frame.kind === "json" && (await divert(frame.value, { connection, dispatcher, outbox })))
          continue;
        take(dispatcher, frame);
      }
    }
    // An unfinished line would slip past `divert`.
    if (!divert) for (const frame of frames.end()) take(dispatcher, frame);
    await within(LAST_REPLIES_MS, dispatcher.answered());
  };
  return {
    ended: Promise.race([read().catch(() => outbox.lose()), lost.promise]),
    async finish() {
      await within(
        LAST_REPLIES_MS,
        dispatcher.answered().then(() => outbox.emptied()),
      );
      detach();
      outbox.lose();
    },
  };
}
