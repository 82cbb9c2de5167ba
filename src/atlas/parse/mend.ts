const closers: Record<string, string> = { ")": "(", "]": "[", "}": "{" };

interface Opening {
  at: number;
  indent: number;
}

/**
 * Blanks the brackets that a half-finished edit left open, which would make the rest of the file local to one function.
 * A brace that begins a line is taken to close what began no further right. Undefined if nothing was left open.
 */
export function mend(source: string, prose: readonly number[]): string | undefined {
  const open: Opening[] = [];
  const stray: number[] = [];
  let balance = 0;
  let lineStart = 0;
  let indent = -1;
  for (let at = 0, next = 0; at < source.length; at++) {
    const char = source[at] as string;
    if (char === "\n") [lineStart, indent] = [at + 1, -1];
    if (char <= " ") continue;
    const first = indent < 0;
    if (first) indent = at - lineStart;
    while ((prose[next + 1] ?? source.length) <= at) next += 2;
    if (at >= (prose[next] ?? source.length)) continue;
    if (char === "(" || char === "[" || char === "{") {
      open.push({ at, indent });
      balance++;
    } else if (closers[char]) {
      balance--;
      for (let last = open.at(-1); char === "}" && last; last = open.at(-1)) {
        if (source[last.at] === "{" && !(first && last.indent > indent)) break;
        stray.push(last.at);
        open.pop();
      }
      if (source[open.at(-1)?.at ?? -1] === closers[char]) {
        // The brace in `) {` belongs to the line that opened the parenthesis.
        indent = Math.min(indent, (open.pop() as Opening).indent);
      }
    }
  }
  // Where the brackets add up, it is only the layout that is odd.
  if (balance <= 0 || stray.length === 0) return undefined;
  let mended = "";
  for (const at of stray.sort((a, b) => a - b)) mended += `${source.slice(mended.length, at)} `;
  return mended + source.slice(mended.length);
}
