/** Reads one SKILL.md, or one command. It loads `yaml`, so import it only on need. */
import { isObject } from "../base/json.ts";
import { nearest, squash } from "../base/near.ts";
import { invocationIn } from "../base/slash.ts";
import { oneLine, printable } from "../base/text.ts";
import { FrontMatter, fencesOf, splitFrontMatter } from "./front-matter.ts";
import type { Skill } from "./library.ts";
import type { Found } from "./skill-folders.ts";
import { linesOf, YamlFile } from "./yaml-file.ts";

const DESCRIPTION_CHARS_MAX = 1536;
const HINT_CHARS_MAX = 100;
const NAME_CHARS_MAX = 64;
const HIDING_KEY = "disable-model-invocation";
/** With these, other agents let a file change permissions, run programs or choose a model. */
const IGNORED_KEYS = ["allowed-tools", "disallowed-tools", "hooks", "model", "effort", "context", "agent"];
const PROSE_KEYS = ["name", "description", "when_to_use", "argument-hint", "compatibility", "license", "allowed-tools"];
const KEYS = [...PROSE_KEYS, "arguments", "metadata", "user-invocable", HIDING_KEY];

const isName = (name: string): boolean => invocationIn(`/${name}`)?.name === name;
const shown = (text: string, charsMax: number): string => printable(oneLine(text, charsMax));

/** Lenient, since skills are written for other agents too. */
class SkillKeys extends FrontMatter {
  readonly #values: Map<string, unknown>;

  constructor(yaml: YamlFile) {
    super(yaml);
    // Ignoring this slip would offer the model what its author meant to keep from it.
    const slip = Object.keys(this.written).find(
      (key) => squash(key) !== squash(HIDING_KEY) && nearest(key, [HIDING_KEY]),
    );
    if (slip) throw this.fault(slip, `"${slip}" is not a key. Did you mean "${HIDING_KEY}"?`);
    this.#values = new Map(Object.entries(this.written).map(([key, each]) => [squash(key), each]));
  }

  get(key: string): unknown {
    return this.#values.get(squash(key)) ?? undefined;
  }

  text(key: string): string {
    const value = this.get(key) ?? "";
    if (isObject(value)) throw this.fault(key, `"${key}" must be text. Put it in quotes`);
    return [value].flat().join(" ").trim();
  }

  flag(key: string): boolean | undefined {
    const value = this.text(key);
    if (/^(true|yes|on|1|false|no|off|0|)$/i.test(value)) return value ? /^(true|yes|on|1)$/i.test(value) : undefined;
    throw this.fault(key, `"${key}" is ${this.yaml.excerpt([key])}. Write true or false`);
  }
}

function nameOf({ shelf, name: placed }: Found, keys: SkillKeys): string {
  // Some published skills have a title for a name, and some folders a version or a branch in theirs.
  const given = shelf.kind === "skill" ? keys.text("name").toLowerCase() : "";
  const name = given.length <= NAME_CHARS_MAX && isName(given) ? given : placed.toLowerCase().replace(/\s+/g, "-");
  if (isName(name)) return name;
  throw keys.fault("name", `"${oneLine(name, 70)}" cannot follow a slash. Rename it, with letters, digits, - and _`);
}

export function readSkill(found: Found, bytes: Buffer, folder: string): Skill {
  const { file, shelf } = found;
  const { kind, origin } = shelf;
  const lines = linesOf(file, bytes);
  const { yaml, body } =
    kind === "command" && !fencesOf(lines).isOpened
      ? { yaml: new YamlFile(file, []), body: lines.join("\n").trim() }
      : splitFrontMatter(file, lines, { noun: kind, keys: KEYS, prose: PROSE_KEYS });
  const keys = new SkillKeys(yaml);
  const forModel = kind === "skill" && !keys.flag(HIDING_KEY);
  const description = `${keys.text("description")} ${keys.text("when_to_use")}`.trim();
  if (forModel && !description)
    throw keys.fault("description", 'the skill has no "description". Say what it does and when to use it');
  if (kind === "command" && !body) throw keys.fault("", "the command has no prompt. Write one in the file");
  return {
    name: nameOf(found, keys),
    kind,
    origin,
    description: shown(description || (/[^\s#].*/.exec(body)?.[0] ?? ""), DESCRIPTION_CHARS_MAX),
    hint: shown(keys.text("argument-hint"), HINT_CHARS_MAX) || undefined,
    argumentNames: keys.text("arguments").match(/[A-Za-z_]\w*/g) ?? [],
    needs: shown(keys.text("compatibility"), DESCRIPTION_CHARS_MAX) || undefined,
    forModel,
    forUser: keys.flag("user-invocable") ?? true,
    ignoredKeys: IGNORED_KEYS.filter((key) => keys.get(key) !== undefined),
    body,
    file,
    folder,
  };
}
