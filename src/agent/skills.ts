/** Skills, as an agent meets them: a list in its briefing, and the text of one when it or the user calls for it. */
import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../base/errors.ts";
import { nearest, suggest } from "../base/near.ts";
import { isWithin } from "../base/paths.ts";
import { findNamed, invocationIn } from "../base/slash.ts";
import { head, oneLine } from "../base/text.ts";
import { fillIn } from "../extensions/expand.ts";
import type { Catalogue, Skill } from "../extensions/library.ts";
import { type Agent, DIVISI, roleOf } from "../log/state.ts";
import { privateIn } from "../policy/files.ts";
import { locate, type View } from "../sandbox/view.ts";
import { defineTool } from "../tools/tool.ts";
import type { Pins } from "./briefing.ts";
import type { EffectContext, Services, ToolContext } from "./effect.ts";
import { warnOnce } from "./warn-once.ts";
import { windowShare } from "./window-share.ts";

const LIST_CHARS_MAX = 16_000;
const LOADED_CHARS_MAX = 120_000;
/** Of the context window: for the list, and for all the loaded skills that are kept through compaction. */
const LIST_SHARE = 0.04;
const LOADED_SHARE = 0.2;
const DESCRIPTION_CHARS_STEPS = [1536, 500, 250, 120, 60];
const LOADED_KEY = "skill ";

type Context = Pick<EffectContext, "state" | "services">;

export const catalogueOf = ({ library }: Pick<Services, "library">): Catalogue =>
  library?.read() ?? { skills: [], broken: [], problems: [] };

/** Those that a model may load. A rule that makes a skill's file private hides the skill. */
async function offered({ services }: Context, view: View): Promise<Skill[]> {
  const { skills, problems } = catalogueOf(services);
  warnOnce(services, problems);
  if (skills.length === 0) return [];
  const isPrivate = await privateIn(services.gate, { ...view, root: services.shelves.root, mounts: [] });
  return skills.filter(
    ({ forModel, file, folder }) => forModel && ![file, join(folder, basename(file))].some(isPrivate),
  );
}

/** Descriptions get shorter before any name is left out. */
function listWithin(skills: Skill[], charsMax: number): string {
  for (const chars of DESCRIPTION_CHARS_STEPS) {
    const list = skills.map(({ name, description }) => `- ${name}: ${oneLine(description, chars)}`).join("\n");
    if (list.length <= charsMax) return list;
  }
  const names = skills.map(({ name }) => name).join(", ");
  return names.length <= charsMax ? names : `${head(names, charsMax).replace(/[^ ]*$/, "")}and more`;
}

export async function skillsPin(context: Context, agent: Agent, view: View): Promise<Pins> {
  const skills = await offered(context, view);
  const canLoad = roleOf(context.state, agent)?.tools.some(({ name }) => name === skillTool.spec.name);
  if (skills.length === 0 || !canLoad) return agent.pins.skills ? { skills: "No skill can be loaded now." } : {};
  const list = listWithin(skills, windowShare(context.state, agent, LIST_SHARE, LIST_CHARS_MAX));
  const text = `Skills are instructions for particular kinds of work. When your task fits one, load it with the skill tool before you begin, and follow it.\n<skills>\n${list}\n</skills>`;
  return { skills: context.services.gate.mask(text) };
}

/** Where an agent finds the skill's files: in its own copy of the project if they are there. */
function folderIn(view: View, { folder, file }: Skill, root: string): string | undefined {
  const own = isWithin(root, folder) ? [join(view.root, relative(root, folder))] : [];
  return [...own, folder].find((each) => {
    const { hidden, hostPath } = locate(view, join(each, basename(file)));
    return !hidden && existsSync(hostPath);
  });
}

function present(services: Services, skill: Skill, argument: string, charsMax: number, view?: View): string {
  const { root } = services.shelves;
  const { kind, name, needs } = skill;
  const folder = view ? folderIn(view, skill, root) : skill.folder;
  const body = fillIn(skill, argument, {
    CLAUDE_SKILL_DIR: folder ?? skill.folder,
    CLAUDE_PROJECT_DIR: view?.root ?? root,
    CLAUDE_SESSION_ID: services.session,
  });
  const remarks = [
    kind === "skill" &&
      (folder
        ? `Its files are in ${folder}, and its relative paths start there. Read or run them when it calls for them.`
        : "Its other files cannot be reached from your workspace. If you need them, say so in your reply."),
    needs && `It needs: ${needs}`,
    /(^|\s)!`[^`\n]+`|^```!/m.test(body) &&
      "A command marked with ! stands for its output. None has been run: run those that you need.",
    body.length > charsMax && `It is cut short here. Read ${join(folder ?? "", basename(skill.file))} for the rest.`,
  ];
  const text = [`<${kind} name="${name}">`, head(body, charsMax), `</${kind}>`, ...remarks.filter(Boolean)];
  return services.gate.mask(text.join("\n")).toWellFormed();
}

/** What the model reads after a prompt that begins with the name of a skill or a command. */
export function expandPrompt(context: Context, prompt: string): string | undefined {
  const { services, state } = context;
  const called = invocationIn(prompt);
  if (!called) return undefined;
  const usable = catalogueOf(services).skills.filter(({ forUser }) => forUser);
  const skill = findNamed(usable, called.name);
  if (!skill) {
    const names = usable.map(({ name }) => name);
    const near = nearest(called.name, names);
    if (near) warnOnce(services, [`There is no /${called.name}, so it was sent as it is. Did you mean /${near}?`]);
    return undefined;
  }
  // A command is the user's prompt, which is never cut.
  const charsMax = skill.kind === "command" ? Infinity : windowShare(state, state.lead, LOADED_SHARE, LOADED_CHARS_MAX);
  const text = present(services, skill, called.argument, charsMax);
  return `The user has called this ${skill.kind}, with any words after its name as arguments. Its text is here: follow it.\n${text}`;
}

/** The pins that make room for a new one: past the allowance, only a reminder of an earlier skill is kept. */
function displaced(pins: Readonly<Pins>, roomChars: number): Pins {
  let room = roomChars;
  const loaded = Object.entries(pins).filter(([key, text]) => key.startsWith(LOADED_KEY) && text.startsWith("<"));
  const dropped = loaded.reverse().filter(([, text]) => {
    room -= text.length;
    return room < 0;
  });
  return Object.fromEntries(
    dropped.map(([key]) => [key, `You loaded the ${key} earlier. If you need it and its text is gone, load it again.`]),
  );
}

/** The text goes in a pinned message, since a tool's result is only data, and is dropped when the context fills. */
export const skillTool = defineTool({
  name: "skill",
  kind: "control",
  description: "Load one of the listed skills.",
  input: () => z.object({ name: z.string(), arguments: z.optional(z.string()) }),
  async run({ name: given, arguments: argument = "" }, context: ToolContext) {
    const { agent, services, view, cause, acted, record } = context;
    const name = given.trim().toLowerCase().replace(/^\//, "");
    const done = { text: `Loaded ${name}. Its instructions follow.` };
    if (acted) return done;
    const skills = await offered(context, view);
    const skill = skills.find((each) => each.name === name);
    if (!skill) {
      const problem = catalogueOf(services).broken.find((each) => each.name === name)?.problem;
      const names = skills.map((each) => each.name);
      throw new Failure(
        "usage",
        problem ?? `You have no skill "${oneLine(name, 70)}". ${suggest(name, names, "skills")}`,
      );
    }
    const charsMax = windowShare(context.state, agent, LOADED_SHARE, LOADED_CHARS_MAX);
    const text = present(services, skill, argument, charsMax, view);
    const key = LOADED_KEY + name;
    if (agent.pins[key] === text) return { text: `${name} is already loaded. Follow its instructions, above.` };
    const pins = { ...displaced({ ...agent.pins, [key]: "" }, charsMax - text.length), [key]: text };
    await record({ agent: agent.name, type: "message", from: DIVISI, text, pins, cause });
    return done;
  },
});
