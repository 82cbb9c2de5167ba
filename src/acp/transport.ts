/** Lines of JSON for the ACP SDK, whose own reader ends the connection at the first line that is too long. */
import { type AnyMessage, RequestError, type Stream } from "@agentclientprotocol/sdk";
import { formatBytes } from "../base/text.ts";
import { type Frame, FrameReader, idAtStart } from "../protocol/frames.ts";

/** Room for a prompt with several images. */
const LINE_BYTES_MAX = 32 * 1024 * 1024;

export interface Pipes {
  input: AsyncIterable<Uint8Array>;
  /** Returns once the line is written, so that an editor which stops reading holds the work up and nothing piles up. */
  write(line: string): void;
}

function refusalOf(frame: Exclude<Frame, { kind: "json" }>): AnyMessage {
  if (frame.kind === "malformed")
    return { jsonrpc: "2.0", id: null, ...RequestError.parseError(undefined, frame.problem).toResult() };
  const why = `the message is over ${formatBytes(LINE_BYTES_MAX)}. Attach less, or name the files instead.`;
  return { jsonrpc: "2.0", id: idAtStart(frame.start), ...RequestError.invalidRequest(undefined, why).toResult() };
}

async function* framesOf(input: Pipes["input"]): AsyncGenerator<Frame> {
  const reader = new FrameReader(LINE_BYTES_MAX);
  for await (const chunk of input) yield* reader.push(chunk);
  yield* reader.end();
}

/** The SDK drops every reply once its input ends, so the end is passed on only after `finish`. */
export function openStream({ input, write }: Pipes, finish: () => Promise<void>): Stream {
  const send = (message: AnyMessage): void => write(`${JSON.stringify(message)}\n`);
  const frames = framesOf(input);
  const pull = async (controller: ReadableStreamDefaultController<AnyMessage>): Promise<void> => {
    for (let next = await frames.next(); !next.done; next = await frames.next()) {
      // The SDK checks the shape.
      if (next.value.kind === "json") return controller.enqueue(next.value.value as AnyMessage);
      send(refusalOf(next.value));
    }
    await finish();
    controller.close();
  };
  return {
    readable: new ReadableStream({ pull }, { highWaterMark: 0 }),
    writable: new WritableStream({ write: send }),
  };
}
