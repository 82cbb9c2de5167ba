/** JSON, with comments and trailing commas where a file's readers usually take them. */
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser/lib/esm/main.js";
import { tryJson } from "../../../base/json.ts";
import { problemAt, type Reader, type Verdict } from "./verdict.ts";

const ALWAYS_STRICT = /(^|\/)(package|package-lock|composer)\.json$/;
const USUALLY_COMMENTED =
  /\.jsonc$|(^|\/)\.[^/]+\/|(^|\/)(\.[^/]*|[^/]*([tj]sconfig|settings|config)[^/]*|deno|biome|turbo|nx|rush|tslint|tsdoc|typedoc|cspell|devcontainer|api-extractor|renovate|wrangler|launch|tasks|keybindings)\.json$/i;

const WORDING: Record<string, string> = {
  PropertyNameExpected: "expected a name in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: 'expected ":"',
  CommaExpected: 'expected ","',
  CloseBraceExpected: 'expected "}"',
  CloseBracketExpected: 'expected "]"',
  EndOfFileExpected: "expected the end of the file",
  InvalidCommentToken: "this file cannot have comments",
  UnexpectedEndOfString: "a string is never closed",
};

const parses = (text: string): boolean => tryJson(text) !== undefined;

function read(path: string, text: string, isLenient: boolean): Verdict {
  if (parses(text)) return "valid";
  const errors: ParseError[] = [];
  parse(text, errors, { disallowComments: !isLenient, allowTrailingComma: isLenient, allowEmptyContent: isLenient });
  const [first] = errors;
  if (!first) return "valid";
  // A stream of values is often kept under this extension.
  const values = text.split(/\n(?=[{[])/);
  if (!ALWAYS_STRICT.test(path) && values.every(parses)) return "unknown";
  const code = printParseErrorCode(first.error);
  const kept = text.slice(0, first.offset).trimEnd();
  if (kept.endsWith(",") && /[}\]]/.test(text[first.offset] ?? ""))
    return problemAt(text, kept.length, "trailing comma");
  return problemAt(text, first.offset, WORDING[code] ?? code.replace(/\B[A-Z]/g, " $&").toLowerCase());
}

export function jsonReaders(path: string): Reader[] {
  const strict: Reader = (text) => read(path, text, false);
  const lenient: Reader = (text) => read(path, text, true);
  if (ALWAYS_STRICT.test(path)) return [strict];
  return USUALLY_COMMENTED.test(path) ? [lenient] : [strict, lenient];
}
