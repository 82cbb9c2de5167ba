/** Reads a git patch. It may be cut off anywhere, which stricter parsers refuse. */

export interface DiffLine {
  kind: "added" | "removed" | "same";
  text: string;
  /** Its numbers before and after. */
  old?: number;
  new?: number;
}

interface Hunk {
  heading: string;
  lines: DiffLine[];
}

export interface FileDiff {
  path: string;
  /** Such as "new" or "binary". */
  remarks: string[];
  hunks: Hunk[];
  added: number;
  removed: number;
}

const ESCAPES: Record<string, string> = { t: "\t", n: "\n", r: "\r" };

/** Git quotes an unusual path as C would, byte by byte. */
function unquote(path: string): string {
  if (!path.startsWith('"')) return path;
  const decode = (octals: string): string =>
    new TextDecoder().decode(Uint8Array.from(octals.split("\\").slice(1), (each) => Number.parseInt(each, 8)));
  return path
    .slice(1, -1)
    .replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octals, char) => (octals ? decode(octals) : (ESCAPES[char] ?? char)));
}

/** The two paths are the same but in a rename, whose own header follows. */
const pathIn = (paths: string): string => unquote(paths.slice((paths.length + 1) / 2)).slice("b/".length);

function readHeader(file: FileDiff, line: string): void {
  if (line.startsWith("rename to ")) file.path = unquote(line.slice("rename to ".length));
  else if (line.startsWith("rename from ")) file.remarks.push(`was ${unquote(line.slice("rename from ".length))}`);
  else if (line.startsWith("new file")) file.remarks.push("new");
  else if (line.startsWith("deleted file")) file.remarks.push("deleted");
  else if (line.startsWith("new mode")) file.remarks.push(line);
  else if (/^(Binary files|GIT binary)/.test(line)) file.remarks.push("binary");
}

/** `notes` are the host's, on what it withheld or cut. */
export function parsePatch(patch: string): { files: FileDiff[]; notes: string[] } {
  const files: FileDiff[] = [];
  const notes: string[] = [];
  const next = { old: 0, new: 0 };
  for (const line of patch.split("\n")) {
    const file = files.at(-1);
    const lines = file?.hunks.at(-1)?.lines;
    const start = /^@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)/s.exec(line);
    const text = line.slice(1).replace(/\r$/, "");
    if (line.startsWith("diff --git "))
      files.push({ path: pathIn(line.slice("diff --git ".length)), remarks: [], hunks: [], added: 0, removed: 0 });
    else if (line.startsWith("[") || (!file && line)) notes.push(line.replace(/^\[|\]$/g, ""));
    else if (!file) continue;
    else if (start) {
      Object.assign(next, { old: Number(start[1]), new: Number(start[2]) });
      file.hunks.push({ heading: start[3] ?? "", lines: [] });
    } else if (!lines) readHeader(file, line);
    else if (line[0] === " ") lines.push({ kind: "same", text, old: next.old++, new: next.new++ });
    else if (line[0] === "+") {
      lines.push({ kind: "added", text, new: next.new++ });
      file.added++;
    } else if (line[0] === "-") {
      lines.push({ kind: "removed", text, old: next.old++ });
      file.removed++;
    }
  }
  return { files, notes };
}
