const BLOCKS_MAX = 1_000;
const BLOCK_CHARS_MAX = 200_000;
const opening = /^([ \t]*)(?!macro_rules)[\w:]+![ \t]*\{[ \t]*\r?$/gm;
const item =
  /^[ \t]*(?:pub|use|mod|fn|impl|struct|enum|trait|type|const|static|(?:unsafe|async) (?:fn|impl|trait)|macro_rules)\b/m;

/**
 * Blanks the name and braces of a macro that wraps items, such as `cfg_net! { pub mod tcp; }`, which the grammar would
 * read as bare tokens. The closing brace is found by its indentation. Offsets hold.
 */
export function unwrapMacros(text: string): string {
  const blanks: [number, number][] = [];
  for (const match of text.matchAll(opening).take(BLOCKS_MAX)) {
    const indent = match[1] as string;
    const from = match.index + match[0].trimEnd().length;
    const block = text.slice(from, from + BLOCK_CHARS_MAX);
    const end = block.indexOf(`\n${indent}}`);
    // Inside a macro's own definition, `$` marks text that is not Rust yet.
    if (end < 0 || !item.test(block.slice(0, end)) || /^[^/\n]*\$\w/m.test(block.slice(0, end))) continue;
    const closing = from + end + 1 + indent.length;
    blanks.push([match.index, from], [closing, closing + 1]);
  }
  let source = "";
  for (const [from, to] of blanks.sort((a, b) => a[0] - b[0]))
    source += text.slice(source.length, from) + " ".repeat(Math.max(0, to - Math.max(from, source.length)));
  return source + text.slice(source.length);
}
