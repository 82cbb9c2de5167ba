/** The user's skills and commands, and the project's memory. */
import { Failure } from "../../base/errors.ts";
import { nearest } from "../../base/near.ts";
import { findNamed } from "../../base/slash.ts";
import { oneLine } from "../../base/text.ts";
import { commandsOf } from "../../protocol/skills.ts";
import { pick } from "../dialogs/dialogs.ts";
import { dim, red } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import type { CommandContext } from "./context.ts";

const SUMMARY_CHARS_MAX = 200;

type Listed = { name: string; summary: string };

/** For completion, which is better short than broken. */
export async function ownCommands({ client, sessionId }: Ui, builtIn: readonly Listed[]): Promise<Listed[]> {
  const { skills } = await client.query("skill/list", { sessionId }).catch(() => ({ skills: [] }));
  return commandsOf(skills, builtIn).map(({ name, argumentHint, description }) => ({
    name,
    summary: oneLine(argumentHint ? `${argumentHint} · ${description}` : description, SUMMARY_CHARS_MAX),
  }));
}

/** Throws unless the host will know what /`name` means. */
export async function requireSkill({ client, sessionId }: Ui, name: string, builtIn: readonly Listed[]): Promise<void> {
  const { skills, divisiProblems } = await client.query("skill/list", { sessionId });
  const named = skills.map(({ selector, source }) => ({ name: selector, origin: source }));
  // With a dot, it may be a file.
  if (findNamed(named, name) || name.includes(".")) return;
  const near = nearest(
    name,
    [...named, ...builtIn].map((each) => each.name),
  );
  throw new Failure(
    "usage",
    divisiProblems.find((problem) => problem.toLowerCase().includes(` ${name} is skipped`)) ??
      `There is no command /${name}. ${near ? `Did you mean /${near}?` : "/help lists them."}`,
  );
}

export async function chooseSkill({ ui, composer }: CommandContext, builtIn: readonly Listed[]): Promise<void> {
  const { skills, divisiProblems } = await ui.client.query("skill/list", { sessionId: ui.sessionId });
  for (const problem of divisiProblems) ui.conversation.say(problem, red);
  if (skills.length === 0)
    throw new Failure("usage", "There are none. Add .agents/skills/NAME/SKILL.md, or .agents/commands/NAME.md.");
  const chosen = await pick(ui, {
    title: "Skills and commands",
    choices: commandsOf(skills, builtIn).map(({ name, source, divisiKind, description }) => ({
      value: name,
      label: `/${name}`,
      aside: `${source} ${divisiKind}`,
      detail: oneLine(description, SUMMARY_CHARS_MAX),
    })),
    isSearchable: true,
  });
  if (chosen) composer.restore(`/${chosen} `);
}

export async function memory({ ui, composer }: CommandContext, argument: string): Promise<void> {
  if (!/^(edit|)$/.test(argument)) throw new Failure("usage", "Write /memory, or /memory edit.");
  const { client, sessionId, conversation } = ui;
  const { path, text: before } = await client.query("divisi/memory", { sessionId });
  if (argument) {
    const text = await composer.edit("memory.md", before && `${before}\n`);
    await client.command("divisi/memory/save", { sessionId, before, text }).catch((error) => {
      composer.restore(text);
      throw error;
    });
    conversation.say("Saved. Agents read it from the next turn.", dim);
    return;
  }
  conversation.say(before || "This project's memory has no notes yet.");
  conversation.say(`/memory edit opens ${path}`, dim);
}
