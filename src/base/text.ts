/** The first `charsMax` characters, never half an emoji. */
export function head(text: string, charsMax: number): string {
  return text.length <= charsMax ? text : text.slice(0, charsMax).replace(/[\ud800-\udbff]$/, "");
}

export function tail(text: string, charsMax: number): string {
  return text.length <= charsMax ? text : text.slice(text.length - charsMax).replace(/^[\udc00-\udfff]/, "");
}

/** Keeps both ends of a long text and says how much is missing between them. */
export function clipMiddle(text: string, charsMax: number): string {
  if (text.length <= charsMax) return text;
  const half = Math.floor(charsMax / 2);
  return `${head(text, half)}\n[... ${text.length - 2 * half} characters left out ...]\n${tail(text, half)}`;
}

export function shorten(text: string, charsMax: number): string {
  return text.length <= charsMax ? text : `${head(text, charsMax - 1)}…`;
}

export function oneLine(text: string, charsMax: number): string {
  return shorten(
    head(text, charsMax * 4)
      .replace(/\s+/g, " ")
      .trim(),
    charsMax,
  );
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

export function listOf(items: readonly string[], itemsMax = 20): string {
  const more = items.length > itemsMax ? ` and ${items.length - itemsMax} more` : "";
  return items.slice(0, itemsMax).join(", ") + more;
}

/** Shows control characters as text, so that nothing from a model or a file can drive the terminal. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.min(4, Math.floor(Math.log2(bytes) / 10));
  return `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}B`;
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  return tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(2)}M`;
}

export function formatCost(cost: number): string {
  return `$${cost.toFixed(cost > 0 && cost < 1 ? 4 : 2)}`;
}

export function describeUsage({
  input,
  output,
  cacheRead,
  cost,
  estimated,
}: {
  input: number;
  output: number;
  cacheRead?: number;
  cost?: number;
  estimated?: boolean;
}): string {
  const cached = cacheRead ? ` (${formatTokens(cacheRead)} cached)` : "";
  return `${estimated ? "about " : ""}${formatTokens(input)} tokens in${cached}, ${formatTokens(output)} out, ${cost === undefined ? "cost unknown" : formatCost(cost)}`;
}

/** One word for a POSIX shell, in which nothing is expanded. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** A Markdown code block that nothing in `code` can end. */
export function codeBlock(code: string, language = ""): string {
  const longest = (code.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${code}\n${fence}`;
}
