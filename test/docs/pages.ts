/** The manual's pages, parsed. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { marked, type Token } from "marked";
import { CHECKOUT } from "../support/world.ts";

export const PAGES = ["README.md", "CONTRIBUTING.md", ...[...new Bun.Glob("docs/**/*.md").scanSync(CHECKOUT)].sort()];

export const read = (path: string) => readFileSync(join(CHECKOUT, path), "utf8");

const parsed = new Map<string, Token[]>();

/** Every token of one type, at any depth. */
export function tokensOf<Type extends string>(page: string, type: Type) {
  if (!parsed.has(page)) {
    const tokens: Token[] = [];
    marked.walkTokens(marked.lexer(read(page)), (token) => void tokens.push(token));
    parsed.set(page, tokens);
  }
  return parsed.get(page)!.filter((token) => token.type === type) as Extract<Token, { type: Type }>[];
}

export const blocksOf = (page: string, languages: RegExp) =>
  tokensOf(page, "code").flatMap(({ lang = "", text }) => (languages.test(lang) ? text : []));
