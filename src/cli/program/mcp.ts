/** The `divisi mcp` commands. */
import type { Command } from "commander";

const EXAMPLES = `
Examples:
  divisi mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
  divisi mcp add tracker https://mcp.example.com/mcp && divisi mcp login tracker
  divisi mcp add mail https://mail.example.com/mcp --header 'Authorization: Bearer \${MAIL_TOKEN}'
  divisi mcp prompt mail triage label=inbox | divisi exec -`;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addMcpCommands(program: Command, run: (load: () => Promise<number>) => Promise<void>): void {
  const mcp = program.command("mcp").description("set up MCP servers").addHelpText("after", EXAMPLES);
  const using = (name: string, description: string): Command =>
    mcp.command(name).description(description).option("--trust-workspace", "include this project's own servers");
  mcp
    .command("add")
    .description("add a server to your settings")
    .argument("<name>")
    .argument("<target...>", "a URL, or -- and then a command with its arguments")
    .option("--env <name=value>", "a variable for the command (repeatable)", collect)
    .option("--header <name: value>", "a header for the URL (repeatable)", collect)
    .option("--sandbox", "confine the command as an agent's commands are")
    .option("--project", "write to this project's .divisi/settings.json")
    .addHelpText("after", EXAMPLES)
    .action((name, target, flags) => run(async () => (await import("../mcp/edit.ts")).add(name, target, flags)));
  using("list", "connect to each server and show what it offers")
    .option("--json", "print an array")
    .action((flags) => run(async () => (await import("../mcp/list.ts")).list(flags)));
  mcp
    .command("remove")
    .description("remove a server from your settings")
    .argument("<name>")
    .option("--project", "from this project's .divisi/settings.json")
    .action((name, flags) => run(async () => (await import("../mcp/edit.ts")).remove(name, flags)));
  using("login", "log in to a server with OAuth")
    .argument("<name>")
    .action((name, flags) => run(async () => (await import("../mcp/login.ts")).login(name, flags)));
  using("logout", "delete a server's stored login")
    .argument("<name>")
    .action((name, flags) => run(async () => (await import("../mcp/login.ts")).logout(name, flags)));
  using("prompt", "list a server's prompts, or print one")
    .argument("<server>")
    .argument("[name]")
    .argument("[arguments...]", "each as KEY=VALUE")
    .action((server, name, args, flags) =>
      run(async () => (await import("../mcp/prompt.ts")).prompt(server, name, args, flags)),
    );
}
