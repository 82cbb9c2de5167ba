/** Definitions that a macro writes: `SYSCALL_DEFINE1(close, ...) {`, `static DEFINE_MUTEX(lock);`, `TEST(Suite, Name) {`. */
import type { Found, Outliner } from "../outliner.ts";
import { builtins, type Token } from "./heading.ts";

const ARGUMENT_CHARS_MAX = 400;

/** `from` and `to` span the statement, and `body` says whether it has one. */
export function noteMacroCall(out: Outliner, call: Token, from: number, to: number, body: boolean): void {
  const opening = (call.call as number) + 1;
  const inside = out.text.slice(opening, Math.min(call.to - 1, opening + ARGUMENT_CHARS_MAX));
  const names = inside
    .split(",")
    .map((argument) => argument.trim())
    .filter(
      (argument) => /^[A-Za-z_]\w*$/.test(argument) && !builtins.has(argument) && !/_t$|^[us]\d+$/.test(argument),
    );
  const [first, second] = names;
  const qualified = from < call.from;
  if (!first || !(body || qualified || /DEFINE|DECLARE/.test(call.text))) return;
  const test = body && /(^|_)TEST(_|$)/.test(call.text);
  const name = test ? (second ?? first) : first;
  const found: Found = {
    name,
    kind: test ? "test" : body ? "function" : "variable",
    owner: test && second ? first : undefined,
    from,
    to,
    nameAt: opening + inside.indexOf(name),
    headingFrom: from,
    headingTo: call.to,
  };
  out.add(found);
}
