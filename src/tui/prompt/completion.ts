import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui";
import type { Client } from "../../protocol/client.ts";

const MENTION = /(?<=^|\s)@\S*$/;

const OWN_FRESH_MS = 3000;

type Command = { name: string; summary: string };

/** Completes /commands at the start of the prompt, and @files anywhere. */
export function completion(
  client: Client,
  builtIn: readonly Command[],
  own: () => Promise<Command[]>,
): AutocompleteProvider {
  let known: { at: number; commands: Promise<Command[]> } | undefined;
  const commands = async (prefix: string): Promise<AutocompleteItem[]> => {
    if (!known || Date.now() - known.at > OWN_FRESH_MS) known = { at: Date.now(), commands: own() };
    return [...builtIn, ...(await known.commands)]
      .filter(({ name }) => `/${name}`.startsWith(prefix))
      .sort((a, b) => Number(`/${b.name}` === prefix) - Number(`/${a.name}` === prefix))
      .map(({ name, summary }) => ({ value: `/${name}`, label: `/${name}`, description: summary }));
  };
  const files = async (query: string): Promise<AutocompleteItem[]> => {
    const { paths } = await client.query("divisi/files", { query }).catch(() => ({ paths: [] }));
    // The editor draws what it holds, so a name with a control character is not offered.
    return paths
      .filter((path) => !/\p{Cc}/u.test(path))
      .map((path) => ({ value: path.includes(" ") ? `@"${path}"` : `@${path}`, label: path }));
  };
  return {
    triggerCharacters: ["@"],
    async getSuggestions(lines, row, column) {
      const before = lines[row]?.slice(0, column) ?? "";
      const prefix = lines.length === 1 && /^\/[\p{L}\p{N}_.:-]*$/u.test(before) ? before : MENTION.exec(before)?.[0];
      if (prefix === undefined) return null;
      const items = await (prefix.startsWith("@") ? files(prefix.slice(1)) : commands(prefix));
      return items.length > 0 ? { items, prefix } : null;
    },
    applyCompletion(lines, row, column, { value }) {
      const line = lines[row] ?? "";
      // Keys that arrive together outrun the list, which then offers something that no longer fits.
      const fits = value.startsWith("/") ? value.startsWith(line) : MENTION.test(line.slice(0, column));
      if (!fits) return { lines, cursorLine: row, cursorCol: column };
      const start = `${line.slice(0, column).replace(/\S*$/, "")}${value} `;
      return { lines: lines.with(row, start + line.slice(column)), cursorLine: row, cursorCol: start.length };
    },
  };
}
