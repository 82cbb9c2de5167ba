import { Failure } from "../../base/errors.ts";
import { askLine, pick } from "../dialogs/dialogs.ts";
import { red } from "../draw/style.ts";
import type { Composer } from "../prompt/composer.ts";
import type { Ui } from "../ui.ts";

/** The prompt becomes a draft, since its words are the server's and the user has yet to read them. */
export async function insertPrompt(ui: Ui, composer: Composer): Promise<void> {
  const sessionId = await ui.session();
  const { prompts, problems } = await ui.client.query("divisi/mcp/prompts", { sessionId });
  for (const problem of problems) ui.conversation.say(problem, red);
  if (prompts.length === 0)
    throw new Failure("usage", "No MCP server offers a prompt. Add servers with divisi mcp add.");
  const prompt = await pick(ui, {
    title: "Prompts from MCP servers",
    choices: prompts.map((value) => ({ value, label: value.name, aside: value.server, detail: value.description })),
    isSearchable: true,
  });
  if (!prompt) return;
  const given: [string, string][] = [];
  for (const { name, description, required } of prompt.arguments) {
    const value = await askLine(ui, { title: name, text: description, placeholder: required ? "" : "optional" });
    if (value === undefined) return;
    if (value || required) given.push([name, value]);
  }
  const { server, name } = prompt;
  composer.restore(
    (await ui.client.query("divisi/mcp/prompt", { sessionId, server, name, arguments: Object.fromEntries(given) }))
      .text,
  );
}
