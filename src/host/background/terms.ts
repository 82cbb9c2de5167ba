/** Which flags and variables decide how a session runs, when it passes from one command to another. */
import type { Launch } from "../../protocol/sharing.ts";

type Terms = Pick<Launch, "env" | "args">;

const LOOSENING = /^--(yolo|no-sandbox|no-checks|approval-mode=allowAll|allow-host|trust-workspace)\b/;
const RESTRICTING = /^--(offline|no-hooks|no-children|no-fallback|max-steps|max-agents|peers=off)\b/;
/** These differ from one terminal, or one command, to the next. */
const PASSING =
  /^(_|SHLVL|(OLD)?PWD|COLUMNS|LINES|GPG_TTY|WINDOWID|STY|(TERM|TMUX|SSH_(CLIENT|CONNECTION|TTY)).*|.*(SESSION|WINDOW)_ID)$/;

export const restrictionsIn = (args: string[]): string[] => args.filter((arg) => RESTRICTING.test(arg));

/** What someone who gave `wanted` would be surprised by, were their work to run on `held`. */
export function surprises(wanted: Launch, held: Terms): string[] {
  const lacking = wanted.args.filter((arg) => !held.args.includes(arg));
  if (wanted.use !== "replace") return lacking;
  const looser = held.args.filter((arg) => LOOSENING.test(arg) && !wanted.args.includes(arg));
  const names = Object.keys({ ...wanted.env, ...held.env });
  const changed = names.filter((name) => !PASSING.test(name) && wanted.env[name] !== held.env[name]);
  return [...lacking, ...looser, ...changed.map((name) => `$${name}`)];
}
