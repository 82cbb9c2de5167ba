/** Tells the words of a C or C++ declaration from the macros around them, which no grammar can know. */

export interface Token {
  /** A word (with its `::` qualifiers), or one punctuation mark. */
  text: string;
  from: number;
  to: number;
  /** Where the parentheses that follow a word begin. They end at `to`. */
  call?: number;
}

/** Where a declarator's type is, if it came earlier: before a comma, or as a struct's body. */
export type Typed = "comma" | "body" | undefined;

function words(list: string): Set<string> {
  return new Set(list.split(" "));
}

export const tags = words("struct union enum class");
export const builtins = words("void char short int long float double signed unsigned bool auto");
export const qualifiers = words(
  "static extern inline const volatile register typedef constexpr consteval constinit virtual explicit friend " +
    "mutable thread_local template",
);

export function isWord(token: Token): boolean {
  return /^[\w$~]|^::/.test(token.text);
}

export function isCapitals(word: string): boolean {
  return /^[A-Z_][A-Z\d_]+$/.test(word);
}

function looksLikeMacro({ text }: Token): boolean {
  return isCapitals(text) || /^__|^[A-Z]\w*_[A-Z]{2,}$|^(decltype|typeof|noexcept|throw|requires)$/.test(text);
}

function isName(token: Token): boolean {
  return isWord(token) && !builtins.has(token.text) && !qualifiers.has(token.text) && !tags.has(token.text);
}

/** The word that the parameters follow, if this declares a function. */
export function functionName(tokens: Token[]): Token | undefined {
  // What follows an array's brackets is an attribute.
  const array = tokens.findIndex((token) => token.text === "[");
  const calls = tokens.filter((token, index) => token.call !== undefined && (array < 0 || index < array));
  if (calls.length < 2) return calls[0];
  const typed = (call: Token): boolean =>
    tokens.slice(0, tokens.indexOf(call)).some((token) => token.call === undefined && !qualifiers.has(token.text));
  return calls.find((call) => !looksLikeMacro(call)) ?? calls.find(typed) ?? calls.at(-1);
}

function variableName(tokens: Token[], typed: Typed, typedef: boolean): Token | undefined {
  const names = tokens.filter((token, index) => isName(token) && !tags.has(tokens[index - 1]?.text ?? ""));
  const hasType = typed || tokens.some((token) => builtins.has(token.text) || tags.has(token.text));
  const candidates = hasType ? names : names.slice(1);
  const plain = candidates.findLast((token) => !looksLikeMacro(token));
  if (typedef) return plain ?? candidates.findLast((token) => !token.text.startsWith("__")) ?? candidates.at(-1);
  // What follows a struct's body is far more often an attribute than a variable with such a name.
  return plain ?? (typed === "body" ? undefined : candidates[0]);
}

/** The parts to blank so that one type and one name remain, as in `asmlinkage long __init f() __releases(lock)`. */
export function surplus(tokens: Token[], typed: Typed, typedef: boolean): [number, number][] {
  // In `int (*f)(void)` the name is inside the parentheses.
  const name =
    tokens.find((token) => token.text === "(") ?? functionName(tokens) ?? variableName(tokens, typed, typedef);
  const position = name ? tokens.indexOf(name) : tokens.length;
  const before = tokens.slice(0, position);
  const names = before.filter((token, index) => isName(token) && !tags.has(tokens[index - 1]?.text ?? ""));
  const needsNone =
    typed ||
    /(^|::)(~|operator\s+(?!new|delete)\w)/.test(name?.text ?? "") ||
    before.some(({ text }) => builtins.has(text) || tags.has(text) || text === "explicit");
  const type = needsNone ? undefined : (names.find((token) => !looksLikeMacro(token)) ?? names[0]);
  const ranges: [number, number][] = [];
  for (const [index, token] of tokens.entries()) {
    if (token === name) continue;
    if (index > position) {
      if (token.text !== "[" && !(token.text === "(" && name?.text === "(")) ranges.push([token.from, token.to]);
    } else if (token === type) ranges.push([token.call ?? token.to, token.to]);
    else if (names.includes(token)) ranges.push([token.from, token.to]);
  }
  return ranges;
}
