import * as z from "zod/mini";
import { Failure } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import { formatBytes, plural } from "../../base/text.ts";
import type { FileContext } from "../file-context.ts";
import { described, type Tool, type ToolResult } from "../tool.ts";
import { chunksOf, firstChunkOf, TRACKED_BYTES_MAX } from "./disk.ts";
import { binaryKind, encodingByBom, type UnicodeEncoding } from "./encoding.ts";
import { bodyCharsMax, defineFileTool, wholeNumber } from "./file-tool.ts";
import { listFolder, missingFile } from "./folder.ts";
import { showImage } from "./image.ts";
import { Page } from "./page.ts";
import { type Target, targetToRead } from "./target.ts";

const LINES_MAX = 2000;
const SCANNED_BYTES_MAX = 1024 ** 3;

/** Streams a file to `take` and gives its digest. A huge file is left, with none, once `take` has enough. */
async function scan(file: Target, signal: AbortSignal, take: (chunk: Buffer) => boolean): Promise<string | undefined> {
  const hasher = new Bun.CryptoHasher("sha256");
  let bytes = 0;
  for await (const chunk of chunksOf(file, signal)) {
    hasher.update(chunk);
    bytes += chunk.length;
    const hasEnough = take(chunk);
    if (hasEnough && Math.max(bytes, file.stats?.size ?? 0) > TRACKED_BYTES_MAX) return undefined;
    if (bytes > SCANNED_BYTES_MAX) return undefined;
  }
  return hasher.digest("hex").slice(0, digest("").length);
}

/** Decodes a stream, noticing bytes that the encoding does not allow. */
class StreamDecoder {
  isValid = true;
  private readonly lenient: TextDecoder;
  private readonly strict: TextDecoder;

  constructor(encoding: UnicodeEncoding) {
    this.lenient = new TextDecoder(encoding);
    this.strict = new TextDecoder(encoding, { fatal: true });
  }

  /** With no chunk, ends the stream. */
  decode(chunk?: Buffer): string {
    const options = { stream: chunk !== undefined };
    try {
      if (this.isValid) this.strict.decode(chunk, options);
    } catch {
      this.isValid = false;
    }
    return this.lenient.decode(chunk, options);
  }
}

function nothingToShow(file: Target, page: Page, offset: number, isWhole: boolean): string {
  if (isWhole && page.linesPassed === 0) return `${file.name} is empty.`;
  throw new Failure(
    "failed",
    isWhole
      ? `offset ${offset} is past the end of ${file.name}, which has ${plural(page.linesPassed, "line")}. Use a smaller one.`
      : `Line ${offset} of ${file.name} lies beyond its first ${formatBytes(SCANNED_BYTES_MAX)}. Use tail in bash.`,
  );
}

function notesOn(page: Page, offset: number, isWhole: boolean, isValid: boolean): string[] {
  const last = offset + page.lines.length - 1;
  const total = isWhole ? page.linesPassed : "a very large file";
  const notes: string[] = [];
  if (!isValid) notes.push("[This file is not UTF-8: \ufffd stands for bytes that cannot be shown.]");
  if (page.hasClippedLine) notes.push("[Long lines are clipped. Use bash to see the rest of one.]");
  if (page.isFull || !isWhole) notes.push(`[Lines ${offset}-${last} of ${total}. Continue with offset ${last + 1}.]`);
  return notes;
}

async function readRegularFile(file: Target, offset: number, limit: number, context: FileContext): Promise<ToolResult> {
  const result = (text: string, fileDigest: string | undefined): ToolResult =>
    fileDigest ? { text, touched: file.path, seen: { [file.path]: fileDigest } } : { text, touched: file.path };
  const start = await firstChunkOf(file, context.signal);
  const kind = binaryKind(start);
  if (kind?.endsWith(" image")) {
    const { text, images } = await showImage(file, kind, context);
    return { ...result(text, await scan(file, context.signal, () => true)), images };
  }
  if (kind) {
    const size = formatBytes(file.stats?.size ?? 0);
    const text = `${file.name} is ${kind} (${size}), and only text and images can be shown. Use bash to inspect or convert it.`;
    return result(text, await scan(file, context.signal, () => true));
  }
  const page = new Page(offset, Math.min(limit, LINES_MAX), bodyCharsMax(context));
  const decoder = new StreamDecoder(encodingByBom(start));
  const fileDigest = await scan(file, context.signal, (chunk) => {
    page.add(decoder.decode(chunk));
    return page.isFull;
  });
  const isWhole = fileDigest !== undefined;
  if (isWhole) page.add(decoder.decode());
  page.finish();
  if (page.lines.length === 0) return result(nothingToShow(file, page, offset, isWhole), fileDigest);
  return result([...page.lines, ...notesOn(page, offset, isWhole, decoder.isValid)].join("\n"), fileDigest);
}

export const readFile: Tool<FileContext> = defineFileTool({
  name: "read_file",
  kind: "read",
  description:
    "Read a text file or an image, or list a folder. Each line comes after its number and a tab, which are not part of the file. " +
    "A long file comes in pages. Paths are relative to the working folder, or absolute.",
  input: () =>
    z.object({
      path: z.string(),
      offset: z.optional(described(wholeNumber(0), "First line to show, counting from 1")),
      limit: z.optional(described(wholeNumber(1), "Most lines to show")),
    }),
  async run({ path, offset, limit }, context) {
    const target = await targetToRead(context, path);
    if (!target.stats) throw await missingFile(context.view, target, "To find a file, use search with a glob.");
    if (target.stats.isFile()) return readRegularFile(target, offset || 1, limit ?? LINES_MAX, context);
    return { text: await listFolder(target, bodyCharsMax(context)), touched: target.path };
  },
});
