/** Methods about skills, commands and memory. Without a session, they concern the host's own folder. */
import * as z from "zod/mini";
import { catalogueOf } from "../../../agent/skills.ts";
import { suggest } from "../../../base/near.ts";
import { findNamed, invocationIn } from "../../../base/slash.ts";
import { oneLine } from "../../../base/text.ts";
import type { Extensions } from "../../../extensions/extensions.ts";
import { readMemory, saveEdit } from "../../../extensions/memory.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import type { SkillEntry } from "../../../protocol/setup.ts";
import type { InputPart } from "../../../protocol/view.ts";
import type { Host } from "../host.ts";
import type { Handlers } from "./method.ts";

export function skillEntries(extensions: Extensions): SkillEntry[] {
  return catalogueOf(extensions)
    .skills.filter(({ forUser }) => forUser)
    .map(({ name, description, origin, hint, kind }) => ({
      selector: name,
      displayName: name,
      description,
      source: origin,
      argumentHint: hint,
      divisiKind: kind,
    }));
}

const notFound = (selector: string, why: string): ProtocolError =>
  new ProtocolError("skillNotFound", why).with({ selector: oneLine(selector, 200) });

/** The text of a prompt, with a skill part written as the user would type it. Text that names nothing may be a path. */
export function promptOf(extensions: Extensions, parts: InputPart[]): string {
  const [part, second] = parts.filter((each) => each.type === "skill");
  if (second) throw new ProtocolError("invalidParams", "A prompt may have one skill part. Send the other after it.");
  const call = part ? [`/${part.selector} ${part.arguments ?? ""}`.trim()] : [];
  const prompt = [...call, ...parts.flatMap((each) => (each.type === "text" ? each.text : []))].join("\n\n");
  const name = part ? part.selector.toLowerCase() : invocationIn(prompt)?.name;
  if (name === undefined) return prompt;
  const { skills, broken } = catalogueOf(extensions);
  const usable = skills.filter(({ forUser }) => forUser);
  if (findNamed(usable, name)) return prompt;
  const problem = findNamed(broken, name)?.problem;
  if (problem) throw notFound(name, problem);
  if (!part) return prompt;
  const names = usable.map((each) => each.name);
  throw notFound(part.selector, `There is no skill "${oneLine(name, 70)}". ${suggest(name, names, "skills")}`);
}

const extensionsFor = async (host: Host, sessionId: string | undefined): Promise<Extensions> =>
  sessionId === undefined ? host.platform.extensions() : host.loaded(sessionId).session.services;

async function memoryFor(host: Host, sessionId: string | undefined): Promise<string> {
  const { memory } = await extensionsFor(host, sessionId);
  if (memory) return memory;
  throw new ProtocolError(
    "commandRejected",
    'Memory is off here. It needs a git repository, and the setting "memory" not to be false.',
    "memory_off",
  );
}

export const SKILL_METHODS: Handlers<"skill/list" | "divisi/memory" | "divisi/memory/save"> = {
  "skill/list": {
    isCommand: false,
    params: () => z.object({ sessionId: z.optional(z.string()) }),
    async run({ sessionId }, { host }) {
      const extensions = await extensionsFor(host, sessionId);
      const skills = skillEntries(extensions);
      if (sessionId !== undefined) host.loaded(sessionId).listedSkills ??= JSON.stringify(skills);
      return { skills, divisiProblems: catalogueOf(extensions).problems };
    },
  },
  "divisi/memory": {
    isCommand: false,
    params: () => z.object({ sessionId: z.optional(z.string()) }),
    async run({ sessionId }, { host }) {
      const path = await memoryFor(host, sessionId);
      return { path, text: readMemory(path) };
    },
  },
  "divisi/memory/save": {
    isCommand: true,
    params: () => z.object({ sessionId: z.optional(z.string()), before: z.string(), text: z.string() }),
    async run({ sessionId, before, text }, { host, ack }) {
      saveEdit(await memoryFor(host, sessionId), before, text);
      return ack;
    },
  },
};
