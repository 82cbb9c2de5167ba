/** Restricts a test command to the tests that a change affects. When in doubt, the whole command is right. */
import { posix } from "node:path";
import { objectOf, tryJson } from "../base/json.ts";
import { quote } from "./detect/project.ts";
import { readCall } from "./narrow/call.ts";
import { narrowCargo, narrowGo, narrowMaven } from "./narrow/compiled.ts";
import { narrowJavaScript } from "./narrow/javascript.ts";
import { narrowPytest, narrowUnittest } from "./narrow/python.ts";
import { type Affected, type Narrowing, Scope } from "./narrow/scope.ts";

export type { Affected };

const FILES_MAX = 200;
const COMMAND_CHARS_MAX = 8_000;
/** What may stand before a runner without changing how it reads its arguments. */
const LAUNCHER =
  /^(?:(?:npx|bunx)(?: --no-install| --no| --yes)?|pnpm exec|yarn exec|bun x|poetry run|uv run(?: --(?:frozen|offline|locked|no-sync))*|(?:cross-)?env(?: \w+=\S*)*|sh(?= \S*mvnw )) /;
const SCRIPT = /^(?:(npm|pnpm|yarn|bun) run(?:-script)?|(npm)(?= test$| t$)|(pnpm|yarn)) /;

async function narrowRunner(words: readonly string[], scope: Scope): Promise<Narrowing> {
  const launcher = LAUNCHER.exec(words.join(" "))?.[0] ?? "";
  const [path = "", ...args] = words.slice(launcher.split(" ").length - 1);
  const program = posix.basename(path);
  if (/^python[\d.]*$/.test(program) && args[0] === "-m") {
    if (args[1] === "unittest") return narrowUnittest(args.slice(2), scope);
    return args[1] === "pytest" ? narrowPytest(args.slice(2), scope) : "whole";
  }
  if (program === "pytest") return narrowPytest(args, scope);
  if (program === "go" && args[0] === "test") return narrowGo(args.slice(1), scope);
  if (program === "cargo" && args[0] === "test") return narrowCargo(args.slice(1), scope);
  if (program === "mvn" || program === "mvnw") return narrowMaven(args, scope);
  return narrowJavaScript(program, args, scope);
}

/** A package manager hands further arguments to the script, so the script must be a single call that takes them. */
async function narrowScript(words: readonly string[], scope: Scope): Promise<Narrowing | undefined> {
  const match = SCRIPT.exec(words.join(" "));
  if (!match || words[1] === "exec") return undefined;
  const isNpm = words[0] === "npm";
  const [word = "", ...args] = words.slice(match[0].split(" ").length - 1);
  const name = isNpm && word === "t" ? "test" : word;
  const scripts = objectOf(objectOf(tryJson(await scope.read("package.json"))).scripts);
  const script = scripts[name];
  // All but npm also run a dependency's program by its name.
  if (typeof script !== "string") return isNpm ? "whole" : narrowRunner([name, ...args], scope);
  const call = readCall(script);
  if (call?.folder !== "" || call.text !== script.trim() || args.length > 0) return "whole";
  const narrowing = await narrowRunner(call.words, scope);
  if (narrowing === "none") return `pre${name}` in scripts || `post${name}` in scripts ? "whole" : "none";
  if (narrowing === "whole" || narrowing.replacesLast) return "whole";
  // `pnpm test` takes flags for its own, where `pnpm run test` hands them on.
  if (words[0] === "pnpm" && words.length === 2)
    return { words: ["run", name, ...narrowing.words], replacesLast: true };
  return { words: isNpm ? ["--", ...narrowing.words] : narrowing.words };
}

/** The command for the affected tests only, `command` if it cannot be narrowed, or nothing if no test is affected. */
export async function narrow(command: string, affected: Affected): Promise<string | undefined> {
  const call = command.length <= COMMAND_CHARS_MAX ? readCall(command) : undefined;
  if (!call || affected.changed.length > FILES_MAX || affected.tests.length > FILES_MAX) return command;
  const folder = posix.join(affected.folder, call.folder);
  if (/^(\.\.(\/|$)|\/)/.test(folder) || call.folder.startsWith("/")) return command;
  const scope = new Scope(affected, folder);
  const narrowing = (await narrowScript(call.words, scope)) ?? (await narrowRunner(call.words, scope));
  if (narrowing === "whole") return command;
  if (narrowing === "none") return undefined;
  const narrowed = [narrowing.replacesLast ? call.textBeforeLast : call.text, ...narrowing.words.map(quote)].join(" ");
  return narrowed.length <= COMMAND_CHARS_MAX ? narrowed : command;
}
