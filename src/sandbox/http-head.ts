import type { Socket } from "node:net";

const HEAD_BYTES_MAX = 64 * 1024;

/** The start of an HTTP request or response. */
export interface Head {
  /** Of the first line. */
  words: string[];
  headers: [name: string, value: string][];
  /** By lower-case name. Repeated headers are joined with commas. */
  get(name: string): string | undefined;
}

function parse(text: string): Head | undefined {
  const [first = "", ...lines] = text.split("\r\n");
  const fields = lines.map((line) => /^([\w!#$%&'*+.^`|~-]+):[ \t]*(.*)$/.exec(line));
  if (/[\r\n]/.test(first) || fields.includes(null)) return undefined;
  const headers = fields.map((field): [string, string] => [field?.[1] ?? "", field?.[2]?.trimEnd() ?? ""]);
  const get = (wanted: string): string | undefined =>
    headers.flatMap(([name, value]) => (name.toLowerCase() === wanted ? value : [])).join(",") || undefined;
  return { words: first.split(" "), headers, get };
}

/** Leaves the socket paused, with whatever follows the head still to be read. */
export function readHead(socket: Socket, timeoutMs: number): Promise<Head> {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    const finish = (outcome: Head | string): void => {
      clearTimeout(timer);
      socket.pause().off("data", take).off("close", closed);
      if (typeof outcome === "string") reject(new Error(outcome));
      else resolve(outcome);
    };
    const closed = (): void => finish("the connection closed early");
    const take = (chunk: Buffer): void => {
      bytes = Buffer.concat([bytes, chunk]);
      const end = bytes.indexOf("\r\n\r\n");
      if ((end < 0 ? bytes.length : end) > HEAD_BYTES_MAX) finish("the headers are over 64 KB");
      else if (end >= 0) finish(parse(bytes.toString("latin1", 0, end)) ?? "the headers are malformed");
      if (end >= 0 && bytes.length > end + 4) socket.unshift(bytes.subarray(end + 4));
    };
    const timer = setTimeout(finish, timeoutMs, "no headers came in time");
    if (socket.destroyed) closed();
    else socket.on("data", take).once("close", closed);
  });
}
