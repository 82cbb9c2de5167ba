import { blue, cyan, dim, green, magenta, plain, red, type Style } from "./style.ts";

/** The library's own types bring in the browser's, which clash with the runtime's. */
interface Grammars {
  getLanguage(name: string): object | undefined;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
}

const CHARS_MAX = 20_000;
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#x27;": "'" };
const STYLES: [RegExp, Style][] = [
  [/comment|meta|quote/, dim],
  [/keyword|literal|selector-tag|name$/, magenta],
  [/string|regexp|addition/, green],
  [/number|symbol|attr|variable/, cyan],
  [/title|built_in|type|section/, blue],
  [/deletion/, red],
];

/** One styled line for each line of `code`. The grammars load on first use. */
export function highlight(code: string, language: string | undefined): string[] {
  if (!language || code.length > CHARS_MAX || process.env.NO_COLOR) return code.split("\n");
  const grammars: Grammars = require("highlight.js/lib/common");
  if (!grammars.getLanguage(language)) return code.split("\n");
  const open: Style[] = [];
  const html = grammars.highlight(code, { language, ignoreIllegals: true }).value;
  const styled = html.replace(/<span class="([^"]*)">|<\/span>|[^<\n]+/g, (token, classes: string | undefined) => {
    if (classes !== undefined) open.push(STYLES.find(([pattern]) => pattern.test(classes))?.[1] ?? plain);
    else if (token === "</span>") open.pop();
    else return (open.at(-1) ?? plain)(token.replace(/&[^;]+;/g, (entity) => ENTITIES[entity] ?? entity));
    return "";
  });
  return styled.split("\n");
}
