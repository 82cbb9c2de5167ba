import { bold, cyan, dim, green, plain, red, type Style, safe, wrap } from "./style.ts";

const DIFF_TIMEOUT_MS = 50;
const NUMBER_COLUMNS = 5;

export function styleOfDiffLine(line: string): Style {
  return line.startsWith("+") ? green : line.startsWith("-") ? red : plain;
}

/** The lines of a replacement, each starting with +, - or a space. */
export function replacementLines(before: string, after: string): string[] {
  const { diffLines } = require("diff") as typeof import("diff");
  const ended = (text: string): string => (text && !text.endsWith("\n") ? `${text}\n` : text);
  const whole = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return (diffLines(ended(before), ended(after), { timeout: DIFF_TIMEOUT_MS }) ?? whole).flatMap(
    ({ value, added, removed }) =>
      value
        .replace(/\r?\n$/, "")
        .split("\n")
        .map((line) => `${added ? "+" : removed ? "-" : " "} ${line.replace(/\r$/, "")}`),
  );
}

/** A git patch, with each file's header cut down to its name, and lines numbered as they are afterwards. */
export function renderPatch(patch: string, width: number): string[] {
  const gutter = (label: string | number): string => dim(`${String(label).padStart(NUMBER_COLUMNS)} `);
  let next: number | undefined;
  return safe(patch)
    .trimEnd()
    .split("\n")
    .flatMap((line, index) => {
      if (line.startsWith("diff --git ")) {
        next = undefined;
        return [
          ...(index > 0 ? [""] : []),
          ...wrap(bold(line.replace(/^diff --git .*? "?b\/(.*?)"?$/, "$1")), width, " "),
        ];
      }
      const [, start, context = ""] = /^@@ \S+ \+(\d+)\S* @@ ?(.*)/.exec(line) ?? [];
      if (start !== undefined) {
        next = Number(start);
        return next > 1 ? wrap(cyan(context), width, gutter("⋮")) : [];
      }
      if (next === undefined)
        return /^(index|---|\+\+\+) /.test(line) ? [] : wrap(dim(line.replace(/ mode 100644$/, "")), width, " ");
      return wrap(styleOfDiffLine(line)(line), width, gutter(/^[+ ]/.test(line) ? next++ : ""));
    });
}
