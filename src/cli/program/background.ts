/** The commands of the background host, and for sharing. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { filled, SESSION, wholeNumber, withAgentFlags } from "./flags.ts";
import type { Run } from "./run.ts";

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
const SHARE_EXAMPLES = `
Examples:
  divisi share                                   on loopback, for a day
  divisi share --port 7433 --expires 2h          for an SSH tunnel
  divisi share --port 7433 --proxy https://divisi.example.com
  divisi share --bind 0.0.0.0 --tls-cert cert.pem --tls-key key.pem --hostname build.example.com
  divisi share --revoke                          end every link to this folder's latest session`;

function seconds(value: string): number {
  const [, amount, unit = ""] = /^(\d+) ?([smhd])$/i.exec(value.trim()) ?? [];
  const total = Number(amount) * (UNIT_SECONDS[unit.toLowerCase()] ?? 0);
  if (total >= 1 && total <= 30 * 86_400) return total;
  throw new InvalidArgumentError("Give a number and s, m, h or d, such as 90m. The most is 30d.");
}

function addHostCommands(program: Command, run: Run): void {
  const host = program.command("host").description("look after the background host");
  const control = (): Promise<typeof import("../background/host-control.ts")> =>
    import("../background/host-control.ts");
  host
    .command("status")
    .description("show whether it is running, and its sessions")
    .option("--json", "print JSON")
    .action((flags) => run(async () => (await control()).showHost(flags)));
  host
    .command("stop")
    .description("stop it; unfinished turns go on when it next starts")
    .action(() => run(async () => (await control()).stopHost()));
  host
    .command("cancel")
    .description("interrupt the turn that a session is running there")
    .argument(...SESSION)
    .action((id) => run(async () => (await control()).cancelTurn(id)));
  host
    .command("install")
    .description("write a systemd or launchd user unit that keeps it running")
    .option("--print", "print the unit, and write nothing")
    .action((flags) => run(async () => (await import("../background/host-unit.ts")).installHost(flags)));
  host
    .command("run")
    .description("run it in the foreground, as a service manager does")
    .addOption(new Option("--on-demand").hideHelp())
    .action((flags) => run(async () => (await import("../background/host-run.ts")).runHost(flags)));
  withAgentFlags(host.command("work", { hidden: true }))
    .requiredOption("--session <id>")
    .requiredOption("--host-version <version>")
    .requiredOption("--socket <path>")
    .option("--fresh")
    .action((flags) => run(async () => (await import("../background/host-work.ts")).work(flags)));
}

export function addBackgroundCommands(program: Command, run: Run): void {
  withAgentFlags(program.command("attach").description("join a session in the background host, or by a shared link"))
    .argument("[session]", "its id or name, or a link (default: this folder's latest)")
    .option("--json", "print the latest turn's events, one per line, until it ends")
    .option("--as <name>", "with a link: the name that others see (default: your user name)", filled("a name"))
    .action((id, flags) => run(async () => (await import("../background/attach.ts")).attach(id, flags)));
  withAgentFlags(program.command("share").description("serve a session as a web page, and print its links"))
    .argument(...SESSION)
    .option("--expires <time>", "how long the links last (default: 24h)", seconds)
    .option("--port <n>", "default: any that is free", wholeNumber(1, 65_535))
    .option("--bind <address>", "default: 127.0.0.1; beyond loopback it needs TLS or --proxy", filled("an address"))
    .option("--proxy <url>", "the https address of a reverse proxy that stands in front", filled("a URL"))
    .option("--tls-cert <file>", "serve TLS with this certificate", filled("a PEM file"))
    .option("--tls-key <file>", "its private key", filled("a PEM file"))
    .option("--hostname <name>", "the name in the certificate (default: this machine's)", filled("a name"))
    .addOption(new Option("--list", "list the links that still work").conflicts("revoke"))
    .option("--revoke [link]", "end one of them at once, by its id, or all")
    .option("--json", "print JSON")
    .addHelpText("after", SHARE_EXAMPLES)
    .action((id, flags) => run(async () => (await import("../background/share.ts")).share(id, flags)));
  addHostCommands(program, run);
}
