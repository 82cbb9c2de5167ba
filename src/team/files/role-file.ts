/** Reads one role: Markdown with YAML front matter. What could widen access is a fault, and the rest a warning. */
import { parse } from "node:path";
import { Failure } from "../../base/errors.ts";
import { nearest, squash, suggest } from "../../base/near.ts";
import { listOf, oneLine } from "../../base/text.ts";
import { FrontMatter, fencesOf, splitFrontMatter } from "../../extensions/front-matter.ts";
import { linesOf, type YamlFile } from "../../extensions/yaml-file.ts";
import { CHILD_TOOLS, TOOL_NAMES, toolsCalled } from "./role-tools.ts";
import type { Reading, RoleFile } from "./roles.ts";

const DESCRIPTION_CHARS_MAX = 1000;
const LIST_MEMBERS_MAX = 100;
const OUR_KEYS = [
  "name",
  "description",
  "prompt",
  "model",
  "effort",
  "tools",
  "grants",
  "read-only",
  "reviews",
  "standing",
];
/** With those by which Claude Code narrows access, which cannot just be dropped. */
const KEYS = [...OUR_KEYS, "allowedTools", "disallowedTools", "permissionMode"];
const ABOUT_ACCESS = /tool|read|only|write|permi|allow|deny|sandbox/i;

export const roleName = (text: string): string => text.trim().toLowerCase().replace(/\s+/g, "-");

class RoleKeys extends FrontMatter {
  readonly warnings: string[] = [];
  readonly #values = new Map<string, unknown>();

  constructor(yaml: YamlFile) {
    super(yaml);
    for (const [written, each] of Object.entries(this.written)) {
      const key = KEYS.find((known) => squash(known) === squash(written));
      if (key && this.#values.has(key)) throw this.fault(written, `"${key}" is given twice. Remove one`);
      if (key) this.#values.set(key, each);
      else this.#unknown(written);
    }
  }

  warn(key: string, problem: string): void {
    this.warnings.push(this.yaml.say([key], problem));
  }

  #unknown(key: string): void {
    const near = nearest(key, KEYS);
    const shown = `"${oneLine(key, 40)}" is not a key of a role`;
    if (ABOUT_ACCESS.test(`${key} ${near}`)) throw this.fault(key, `${shown}. ${suggest(key, OUR_KEYS, "keys")}`);
    this.warn(key, `${shown}, and is ignored${near ? `. Did you mean "${near}"?` : ""}`);
  }

  text(key: string): string | undefined {
    const value = this.#values.get(key) ?? "";
    if (typeof value === "object") throw this.fault(key, `"${key}" must be text. Put it in quotes`);
    return String(value).trim() || undefined;
  }

  flag(key: string): boolean {
    const value = this.#values.has(key) ? this.#values.get(key) : false;
    if (typeof value === "boolean") return value;
    throw this.fault(key, `"${key}" is ${this.yaml.excerpt([key])}. Write true or false, without quotes`);
  }

  list(key: string): string[] | undefined {
    if (!this.#values.has(key)) return undefined;
    const members = [this.#values.get(key) ?? (key === "grants" ? [] : null)].flat();
    if (!members.every((member) => typeof member === "string"))
      throw this.fault(key, `"${key}" must be a list of names. Write them with commas between, or [] for none`);
    const names = [...new Set(members.flatMap((member) => member.match(/[^\s,;(]+(\([^()]*\)?)?/g) ?? []))];
    if (names.length > LIST_MEMBERS_MAX)
      throw this.fault(key, `"${key}" has more than ${LIST_MEMBERS_MAX} names. Remove some`);
    return names;
  }
}

function toolsOf(front: RoleKeys): string[] | undefined {
  let tools: string[] | undefined;
  for (const key of ["tools", "allowedTools"]) {
    const names = front.list(key);
    if (!names || names.includes("*")) continue;
    // Bash(git diff:*) is among these, since all of bash would be more than it asks for.
    const lacking = names.filter((name) => toolsCalled(name).length === 0);
    if (lacking.length > 0)
      front.warn(
        key,
        `Divisi has no tool for ${listOf(lacking)}, so the role goes without. ${suggest(lacking[0] ?? "", CHILD_TOOLS, "tools")}`,
      );
    tools = [...new Set(names.flatMap(toolsCalled))].filter((tool) => tools?.includes(tool) ?? true);
  }
  for (const written of front.list("disallowedTools") ?? []) {
    const name = written.replace(/\(.*/, "");
    const denied = name === "*" ? CHILD_TOOLS : toolsCalled(name);
    if (denied.length === 0 && nearest(name, TOOL_NAMES))
      throw front.fault("disallowedTools", `"${name}" is not a tool. ${suggest(name, TOOL_NAMES, "tools")}`);
    if (denied.length > 0) tools = (tools ?? CHILD_TOOLS).filter((tool) => !denied.includes(tool));
  }
  return tools;
}

function modelOf(front: RoleKeys): string | undefined {
  const model = front.text("model");
  if (model === undefined || model.toLowerCase() === "inherit") return undefined;
  if (/^[^\s/]+\/\S+$/.test(model)) return model;
  front.warn(
    "model",
    `the model "${oneLine(model, 60)}" is ignored, and the session's is used. Write it as PROVIDER/ID`,
  );
  return undefined;
}

function effortOf(front: RoleKeys): RoleFile["effort"] {
  const effort = front.text("effort")?.toLowerCase();
  if (effort === "low" || effort === "medium" || effort === "high") return effort;
  // Claude Code's two highest.
  if (effort === "xhigh" || effort === "max") return "high";
  if (effort && effort !== "inherit")
    front.warn("effort", `the effort "${oneLine(effort, 40)}" is ignored. Write low, medium or high`);
  return undefined;
}

function roleOf(file: string, front: RoleKeys, body: string): RoleFile {
  const name = roleName(front.text("name") ?? parse(file).name);
  if (!/^\p{L}[\p{L}\p{N}._-]{0,63}$/u.test(name))
    throw front.fault(
      "name",
      `"${oneLine(name, 70)}" cannot name a role. Give a "name" of up to 64 letters, digits, - and _, with a letter first`,
    );
  const inline = front.text("prompt");
  if (inline && body) throw front.fault("prompt", 'there is both a "prompt" and text below the front matter. Keep one');
  if (!inline && !body) throw front.fault("", "the role has no prompt. Write it below the second ---");
  const mode = front.text("permissionMode");
  if (mode && mode !== "plan" && nearest(mode, ["plan", "read-only"]))
    throw front.fault("permissionMode", `"${mode}" is not a mode. Did you mean "plan"?`);
  if (mode && mode !== "plan")
    front.warn("permissionMode", '"permissionMode" is ignored. The session\'s approvals apply');
  const [model, effort, tools, grants] = [modelOf(front), effortOf(front), toolsOf(front), front.list("grants")];
  return {
    name,
    description: oneLine(front.text("description") ?? "", DESCRIPTION_CHARS_MAX),
    prompt: inline ?? body,
    ...(model && { model }),
    ...(effort && { effort }),
    ...(tools && { tools }),
    ...(grants && { grants }),
    readOnly: front.flag("read-only") || mode === "plan",
    reviews: front.flag("reviews"),
    standing: front.flag("standing"),
    file,
  };
}

export function readRole(file: string, bytes: Buffer): Reading {
  const lines = linesOf(file, bytes);
  try {
    const { yaml, body } = splitFrontMatter(file, lines, {
      noun: "role",
      keys: KEYS,
      prose: ["description", "prompt"],
    });
    const front = new RoleKeys(yaml);
    const role = roleOf(file, front, body);
    return { name: role.name, file, role, warnings: front.warnings };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const { end } = fencesOf(lines);
    const name = /^\s*name\s*:\s*["']?([\p{L}\p{N}._ -]{1,64})/imu.exec(
      lines.slice(0, end < 0 ? undefined : end).join("\n"),
    )?.[1];
    return { name: roleName(name?.trim() || parse(file).name), file, problem: error.message };
  }
}
