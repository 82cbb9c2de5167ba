/** Turns a role's file into the terms on which a child works. The log holds the terms, so the file may change. */
import type { Pins } from "../agent/briefing.ts";
import type { EffectContext, Services } from "../agent/effect.ts";
import { LEAN_ARGUMENTS, type Profile, profileFor } from "../agent/profile.ts";
import { READER_PROMPT } from "../agent/prompts.ts";
import { warnOnce } from "../agent/warn-once.ts";
import { Failure } from "../base/errors.ts";
import { listOf, oneLine } from "../base/text.ts";
import { unlessAborted } from "../base/wait.ts";
import type { Persona } from "../log/job-schema.ts";
import { LEAD } from "../log/state.ts";
import { checkWindow } from "../models/fitness.ts";
import { providerOf } from "../models/providers.ts";
import { loadRoles, type RoleFile } from "./files/roles.ts";

const FILE_WRITERS = ["write_file", "edit_file", "apply_patch"];
const LISTED_ROLES_MAX = 30;

export type Roles = Awaited<ReturnType<typeof loadRoles>>;
type Context = Pick<EffectContext, "state" | "services">;
type Hirer = Context & Pick<EffectContext, "signal">;
type Routing = Pick<Persona, "model" | "effort">;

export type Hired = Pick<RoleFile, "grants" | "reviews" | "standing"> & { persona: Persona };

const loaded = new WeakMap<Services, { turn: number; roles: Promise<Roles> }>();

/** Read once a turn, so that the user's edits apply to the next and an agent's not to this one. */
export function rolesOf({ state, services }: Context): Promise<Roles> {
  const known = loaded.get(services);
  const turn = state.turn?.status === "running" ? state.turn.seq : -state.seq;
  if (known?.turn === turn) return known.roles;
  const roles = loadRoles(services.shelves).then((found) => {
    warnOnce(services, [...found.warnings, ...found.broken.map(({ problem }) => problem)]);
    return found;
  });
  loaded.set(services, { turn, roles });
  return roles;
}

export function requireRole({ roles, broken }: Roles, name: string): RoleFile {
  const wanted = name.trim().toLowerCase();
  const role = roles.find((each) => each.name === wanted);
  if (role) return role;
  const problem = broken.find((each) => each.name === wanted)?.problem;
  const known = `The roles are: ${listOf(roles.map((each) => each.name))}.`;
  throw new Failure(
    "usage",
    problem ? `The role ${name} cannot be used. ${problem}` : `There is no role "${name}". ${known}`,
  );
}

/** The names of the child's tools, less those that write files. */
function readersTools({ tools }: Services, allowed?: string[]): string[] {
  return (allowed ?? tools.child.map(({ spec }) => spec.name)).filter((name) => !FILE_WRITERS.includes(name));
}

/** The prompt and tools that suit a child's model. One without a model of its own has the ordinary child's. */
async function fit(
  { state, services, signal }: Hirer,
  name: string | undefined,
): Promise<Profile & Pick<Persona, "contextTokens" | "arguments">> {
  const available = services.tools.child.map(({ spec }) => spec);
  if (name === undefined) return state.roles.child ?? profileFor("child", available);
  const model = services.model(name);
  const warn = (text: string): void => services.onProgress(LEAD, { type: "warning", text });
  if (model.prepare) await unlessAborted(model.prepare(warn), signal);
  if (name !== state.roles.lead?.model) checkWindow(model, false, warn);
  const { traits, contextTokens } = model;
  return {
    ...profileFor("child", available, traits),
    contextTokens,
    ...(traits?.lean && { arguments: LEAN_ARGUMENTS }),
  };
}

/** A patch can also create and delete files, so it stands in for edit_file only beside write_file. */
function withPatches(allowed: string[], suited: string[]): string[] {
  if (!suited.includes("apply_patch") || !allowed.includes("write_file")) return allowed;
  return allowed.map((name) => (name === "edit_file" ? "apply_patch" : name));
}

/** These download a model or use a cloud's login, so the user must have named them. */
function requireNamedByUser({ state }: Context, { roles }: Roles, model: string): void {
  const scopeOf = (name = ""): string => (name.startsWith("local/") ? name : providerOf(name));
  const named = [state.roles.lead?.model, ...roles.map((role) => role.model)];
  if (!/^(local|bedrock|vertex)\//.test(model) || named.some((each) => scopeOf(each) === scopeOf(model))) return;
  throw new Failure("usage", `Only the user can choose ${model}, for the session or in a role. Leave "model" out.`);
}

/** `wanted` outranks the role's own model and effort. */
export async function hire(context: Hirer, name: string, wanted: Routing = {}): Promise<Hired> {
  const roles = await rolesOf(context);
  const role = requireRole(roles, name);
  const { prompt, readOnly, grants, reviews, standing } = role;
  if (wanted.model) requireNamedByUser(context, roles, wanted.model);
  const model = wanted.model ?? role.model;
  const profile = await fit(context, model);
  const suited = profile.tools.map((tool) => tool.name);
  const allowed = role.tools ? withPatches(role.tools, suited) : model || readOnly ? suited : undefined;
  const system = allowed?.includes("edit_file") ? profile.system.replace("apply_patch", "edit_file") : profile.system;
  const persona = {
    name: role.name,
    system: `${readOnly || reviews ? READER_PROMPT : system}\n\n${prompt}`,
    model,
    effort: wanted.effort ?? role.effort,
    contextTokens: profile.contextTokens,
    tools: readOnly ? readersTools(context.services, allowed) : allowed,
    arguments: profile.arguments,
    readOnly: readOnly || undefined,
    scratch: (reviews && !readOnly) || undefined,
  };
  return { persona, grants, reviews, standing };
}

/** A child without a role needs a persona only for a model or an effort: the lead's choice, or else the worker role's. */
export async function hireWorker(context: Hirer, wanted: Routing): Promise<Hired | undefined> {
  const worker = (await rolesOf(context)).roles.find(({ name }) => name === "worker");
  return (wanted.model ?? wanted.effort ?? worker?.model ?? worker?.effort)
    ? hire(context, "worker", wanted)
    : undefined;
}

/** It may run the tests, which write; so its worktree is writable, and thrown away. */
export function goalJudge(services: Services): Persona {
  const prompt =
    "You verify a goal for a user who is not watching. Look for yourself: read the code, and run the tests or the program where that settles it. Do not fix anything. A goal that is only partly met is not met.";
  const tools = readersTools(services).filter((name) => !["ask_user", "report", "plan"].includes(name));
  return { name: "goal-judge", system: `${READER_PROMPT}\n\n${prompt}`, tools, scratch: true };
}

/** subagent_spawn itself names the shipped ones. */
export async function rolesPin(context: Context): Promise<Pins> {
  const own = (await rolesOf(context)).roles.filter(({ file }) => !file.startsWith("shipped/"));
  if (!context.state.roles.lead?.tools.some(({ name }) => name === "subagent_spawn")) return {};
  if (own.length === 0) return context.state.lead.pins.roles ? { roles: "Only the usual roles are left." } : {};
  const lines = own
    .slice(0, LISTED_ROLES_MAX)
    .map(
      ({ name, description, readOnly }) => `- ${name}${readOnly ? " (read-only)" : ""}: ${oneLine(description, 160)}`,
    );
  return { roles: `More roles for subagent_spawn:\n${lines.join("\n")}` };
}
