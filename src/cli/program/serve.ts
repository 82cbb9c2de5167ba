/** The commands by which other programs drive Divisi. */

import { type Command, InvalidArgumentError, Option } from "commander";
import { withAgentFlags } from "./flags.ts";
import type { Run } from "./run.ts";

function addSetting(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (key) return { ...earlier, [key.trim()]: value.trim().replace(/^"(.*)"$/, "$1") };
  throw new InvalidArgumentError("Give KEY=VALUE, as in model=anthropic/claude-sonnet-5-5.");
}

export function addServeCommands(program: Command, run: Run): void {
  withAgentFlags(program.command("serve").description("be a Muse Session Protocol host, on stdin and stdout"))
    .option("--socket <path>", "serve any number of clients on this Unix socket instead")
    .option("--no-session-log", "erase each session when it closes")
    .option("--disable-sandbox", "the same as --no-sandbox")
    .addOption(
      new Option("--sandbox-network [mode]", "with enabled, sandboxed commands can reach every host")
        .choices(["enabled", "restricted", "proxy-only", "disabled"])
        .preset("restricted"),
    )
    .option("--disable-write", "no agent can change a file")
    .option("--disable-shell", "no command runs, not even a check")
    .option("--provider <name>", "the provider of --model, if that does not name one")
    .option(
      "-c, --config <key=value>",
      "model, provider or reasoning_effort; any other is ignored (repeatable)",
      addSetting,
    )
    .action((flags) => run(async () => (await import("../serve.ts")).serve(flags)));
  withAgentFlags(program.command("acp").description("be an editor's agent, over the Agent Client Protocol")).action(
    (flags) => run(async () => (await import("../acp.ts")).acp(flags)),
  );
  program
    .command("schema")
    .description("print the JSON Schema of the protocol that serve speaks")
    .action(() => run(async () => (await import("../schema.ts")).printSchema()));
  program
    .command("peers")
    .description("list the sessions that are open now")
    .option("--json", "print an array")
    .action((flags) => run(async () => (await import("../peers.ts")).peers(flags)));
  program
    .command("send")
    .description("send an open session's agent a message, as a peer would")
    .argument("<session>", "its id or name")
    .argument("<message...>", "the text, or - to read it from stdin")
    .option("--json", "print the receipt as JSON")
    .action((to, words, flags) => run(async () => (await import("../peers.ts")).send(to, words, flags)));
}
