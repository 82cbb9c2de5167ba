/** Images get into a prompt by their path. One from the clipboard is saved first, and gets a path. */
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Failure } from "../../base/errors.ts";
import { formatBytes } from "../../base/text.ts";
import type { InputPart } from "../../protocol/view.ts";

/** As base64 this is the 5 MB that the strictest provider accepts. */
const IMAGE_BYTES_MAX = 3_900_000;
const CLIPBOARD_TIMEOUT_MS = 3000;
/** Quoted, or with its spaces escaped, as terminals paste a file that is dropped on them. */
const WORD = /"([^"\n]+)"|'([^'\n]+)'|((?:\\ |[^\s"'])+)/g;
const SIGNATURES: [mediaType: string, start: RegExp][] = [
  ["image/png", /^89504e47/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^47494638/],
  ["image/webp", /^52494646.{8}57454250/],
];
const CLIPBOARD_READERS = [
  ["wl-paste", "--type", "image/png"],
  ["xclip", "-selection", "clipboard", "-t", "image/png", "-o"],
  ["pngpaste", "-"],
];

const mediaTypeOf = (bytes: Buffer): string | undefined =>
  SIGNATURES.find(([, start]) => start.test(bytes.toString("hex", 0, 12)))?.[0];

function readImage(path: string): InputPart[] {
  if (!fs.existsSync(path) || !fs.statSync(path).isFile()) return [];
  const { size } = fs.statSync(path);
  if (size > IMAGE_BYTES_MAX)
    throw new Failure(
      "usage",
      `${path} is ${formatBytes(size)}, and an image may be ${formatBytes(IMAGE_BYTES_MAX)}. Scale it down, or leave its path out.`,
    );
  const bytes = fs.readFileSync(path);
  const mediaType = mediaTypeOf(bytes);
  return mediaType ? [{ type: "image", mediaType, base64Data: bytes.toString("base64") }] : [];
}

/** The images whose paths are in `text`. */
export function imagesIn(text: string, folder: string): InputPart[] {
  const words = Array.from(
    text.matchAll(WORD),
    ([, double, single, bare = ""]) =>
      double ?? single ?? bare.replaceAll("\\ ", " ").replace(/^[@(]|[.,;:?!)]+$/g, ""),
  );
  const paths = words
    .filter((word) => /\.(png|jpe?g|gif|webp)$/i.test(word))
    .map((word) =>
      resolve(
        folder,
        word.replace(/^~(?=\/)/, () => homedir()),
      ),
    );
  return [...new Set(paths)].flatMap(readImage);
}

/** Returns the path of the new file. */
export async function saveClipboardImage(folder: string): Promise<string> {
  const readers = CLIPBOARD_READERS.filter(([program]) => Bun.which(program ?? ""));
  for (const argv of readers) {
    const reader = Bun.spawn(argv, {
      stdio: ["ignore", "pipe", "ignore"],
      timeout: CLIPBOARD_TIMEOUT_MS,
      maxBuffer: 16 * IMAGE_BYTES_MAX,
    });
    const bytes = Buffer.from(await new Response(reader.stdout).arrayBuffer());
    if (mediaTypeOf(bytes) !== "image/png") continue;
    const path = join(folder, `pasted-${Date.now()}.png`);
    fs.writeFileSync(path, bytes);
    return path;
  }
  throw new Failure(
    "usage",
    readers.length > 0
      ? "The clipboard holds no image."
      : "Pasting an image needs wl-paste, xclip or pngpaste. Install one, or give the image's path.",
  );
}
