/** Each agent's reach into MCP servers: what it is offered, and every call that it makes. */

import { Failure } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import { head } from "../base/text.ts";
import type { Draft } from "../log/schema.ts";
import { childNamed, isReadOnly, type State } from "../log/state.ts";
import type { Caller, McpResult, McpTool, Servers } from "../mcp/types.ts";
import type { PlacedGrant } from "../settings/policy.ts";
import type { ServerSettings } from "../settings/servers.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { callerFor } from "./callers.ts";
import { pathOf, plainName } from "./fields.ts";
import { judgeArguments } from "./files.ts";
import type { Asker, Gate } from "./gate.ts";
import {
  covers,
  coversResource,
  type Holding,
  judgeTool,
  lapseOf,
  RESOURCES,
  subjectOf,
  type ToolUse,
} from "./judge-tool.ts";
import { type Shown, showResult } from "./results.ts";
import { combine, type Ruling, type Standing } from "./ruling.ts";

export interface Connections {
  settings: Record<string, ServerSettings>;
  client: Servers;
}

export interface Surroundings {
  gate: Gate;
  state: Readonly<State>;
  now(): number;
  post(draft: Draft): void;
}

export interface User extends Asker {
  workspace: Workspace;
}

/** One way to a server: the lead's own, or through a grant. */
interface Route {
  server: string;
  grant?: PlacedGrant;
}

export interface Catalogue {
  tools: McpTool[];
  withResources: string[];
  /** Servers that have yet to say what they offer. */
  late: string[];
  instructions: Record<string, string>;
}

/** Undefined is the lead's own access. */
function grantsHeldBy(state: Readonly<State>, agent: string): string[] | undefined {
  const child = childNamed(state, agent);
  return child ? (child.grants ?? []) : state.setup?.grants;
}

/** A limit on a field that no tool has is a slip, and would limit nothing. */
function strayLimit(grant: PlacedGrant | undefined, tools: readonly McpTool[]): string | undefined {
  if (!grant?.arguments?.length) return undefined;
  const names = plainName(JSON.stringify(tools.map(({ parameters }) => parameters)));
  return grant.arguments.find(({ field }) =>
    pathOf(field).some((name) => !name.includes("*") && !names.includes(`"${name}":`)),
  )?.field;
}

export class McpAccess {
  readonly #connections: Connections;
  readonly #around: Surroundings;

  constructor(connections: Connections, around: Surroundings) {
    this.#connections = connections;
    this.#around = around;
  }

  serves(server: string): boolean {
    return Object.hasOwn(this.#connections.settings, server);
  }

  /** Ends the servers that were started for an agent. */
  release(agent: string): Promise<void> {
    return this.#connections.client.release(agent);
  }

  async catalogue(user: User, waitMs: number): Promise<Catalogue> {
    const standing = await this.#around.gate.standing();
    const catalogue: Catalogue = { tools: [], withResources: [], late: [], instructions: {} };
    const routes = this.#routes(standing, user.agent).filter((route) => !this.#lapseOf(route));
    const offers = await Promise.all(
      routes.map((route) =>
        this.#connections.client.offer(route.server, this.#caller(user, route), waitMs, user.signal).catch((error) => {
          if (!(error instanceof Failure)) throw error;
          return undefined;
        }),
      ),
    );
    for (const [index, { server, grant }] of routes.entries()) {
      const offer = offers[index];
      // What the mode alone refuses stays on offer, since the mode can change and the refusal says how.
      const isUsable = (use: ToolUse): boolean =>
        judgeTool({ ...standing, mode: "onRequest" }, use, this.#holding(grant)).decision !== "deny";
      const usable =
        offer?.tools.filter((tool) => isUsable(tool) && !catalogue.tools.some(({ alias }) => alias === tool.alias)) ??
        [];
      catalogue.tools.push(...usable);
      if (!offer) catalogue.late.push(server);
      if (offer?.instructions && usable.length > 0 && !grant) catalogue.instructions[server] = offer.instructions;
      if (offer?.hasResources && isUsable({ server, name: RESOURCES, readOnly: true }))
        catalogue.withResources.push(server);
    }
    return catalogue;
  }

  /** `alias` is the name that the model used. */
  async call(user: User, alias: string, args: Record<string, unknown>): Promise<Shown> {
    const { client } = this.#connections;
    const standing = await this.#around.gate.standing();
    const all = this.#routes(standing, user.agent);
    const named = all.filter(({ server }) => alias.startsWith(`mcp__${server}__`));
    const found: (Route & { tool: McpTool; tools: McpTool[] })[] = [];
    for (const route of (named.length > 0 ? named : all).filter((each) => !this.#lapseOf(each))) {
      const caller = this.#caller(user, route);
      const isLikely =
        named.length > 0 ||
        (await client.offer(route.server, caller, 0, user.signal))?.tools.some((each) => each.alias === alias);
      const { tools } = isLikely ? await client.liveOffer(route.server, caller, user.signal) : { tools: [] };
      const tool = tools.find((each) => each.alias === alias);
      if (tool) found.push({ ...route, tool, tools });
    }
    const route = this.#best(standing, found, ({ tool }) => ({ ...tool, args }));
    if (!route) return this.#refuseUnknown(user, alias, named);
    const { tool } = route;
    const { state } = this.#around;
    if (isReadOnly(state, childNamed(state, user.agent)) && !tool.readOnly)
      throw new Failure(
        "failed",
        `Nothing ran: ${state.planMode ? "plan mode" : "your role"} allows only read-only tools. Describe this step in your final reply instead.`,
      );
    return this.#use(user, route, { ...tool, args }, route.tools, (caller) =>
      client.call(tool, args, caller, user.signal),
    );
  }

  /** With no `uri`, lists what can be read. */
  async resource(user: User, server: string, uri: string | undefined): Promise<Shown> {
    const { client } = this.#connections;
    const standing = await this.#around.gate.standing();
    const use = { server, name: RESOURCES, readOnly: true, args: uri === undefined ? {} : { uri } };
    const route = this.#best(
      standing,
      this.#routes(standing, user.agent).filter((each) => each.server === server),
      () => use,
    );
    if (!route) return this.#refuseUnknown(user, subjectOf(use), []);
    const list = async (caller: Caller): Promise<McpResult> => {
      const { grant } = route;
      const resources = (await client.resources(server, caller, user.signal)).filter(
        (each) => !grant || coversResource(grant, each.uri),
      );
      // A name or a description may tell of a record that the grant drops.
      const shown = grant?.records?.length ? resources.map((each) => each.uri) : resources;
      return { blocks: [{ type: "text", text: JSON.stringify(shown) }], isError: false };
    };
    return this.#use(
      user,
      route,
      use,
      [],
      uri === undefined ? list : (caller) => client.read(server, uri, caller, user.signal),
    );
  }

  #routes({ policy }: Standing, agent: string): Route[] {
    const { settings } = this.#connections;
    const held = grantsHeldBy(this.#around.state, agent);
    if (!held) return Object.entries(settings).flatMap(([server, { grantsOnly }]) => (grantsOnly ? [] : { server }));
    return held
      .flatMap((name) => policy.grants.filter((grant) => grant.name === name && this.serves(grant.server)))
      .map((grant) => ({ server: grant.server, grant }));
  }

  #lapseOf({ grant }: Route): string | undefined {
    return grant && lapseOf(grant, this.#around.now());
  }

  #holding(grant: PlacedGrant | undefined): Holding | undefined {
    const { state, now } = this.#around;
    return grant && { grant, calls: state.grantCalls.find(({ name }) => name === grant.name)?.calls ?? 0, now: now() };
  }

  #caller(user: User, { grant }: Route): Caller {
    return callerFor(this.#around.gate, user.agent, user.workspace, grant?.credential);
  }

  /** The first route that allows the call; failing that, the one whose refusal says most. */
  #best<Way extends Route>(standing: Standing, routes: Way[], useOf: (route: Way) => ToolUse): Way | undefined {
    const decides = (decision: Ruling["decision"]) => (route: Way) =>
      judgeTool(standing, useOf(route), this.#holding(route.grant)).decision === decision;
    return (
      routes.find(decides("allow")) ??
      routes.find(decides("ask")) ??
      routes.find((route) => route.grant && covers(route.grant, useOf(route))) ??
      routes[0]
    );
  }

  async #refuseUnknown({ agent, call }: User, name: string, routes: Route[]): Promise<never> {
    const lapsed = routes.find((route) => this.#lapseOf(route));
    const held = grantsHeldBy(this.#around.state, agent);
    const lack = held
      ? "no grant that this agent holds includes it"
      : "no server that is open to the lead has such a tool";
    const why = (lapsed && this.#lapseOf(lapsed)) ?? lack;
    const subject = head(name, 100)
      .replace(/^mcp__(.+?)__/, "$1/")
      .replace(/[^\w./-]/g, "?");
    await this.#around.gate.record({
      agent,
      call,
      kind: "mcp",
      subject,
      grant: lapsed?.grant?.name,
      decision: "deny",
      rule: why,
    });
    throw new Failure(
      "failed",
      `Nothing ran, because ${why}. ${lapsed ? "Go on without it" : "Check the name against your tools, and mcp_find if you have it. If it is not there, go on without it"}, and say in your reply what you could not do.`,
    );
  }

  async #use(
    user: User,
    route: Route,
    use: ToolUse,
    tools: McpTool[],
    send: (caller: Caller) => Promise<McpResult>,
  ): Promise<Shown> {
    const { gate, post, now } = this.#around;
    const { agent, call, signal } = user;
    const name = route.grant?.name;
    const input = JSON.stringify(use.args);
    const entry = { subject: subjectOf(use), grant: name };
    let grant = route.grant;
    const judge = (standing: Standing): Ruling => {
      grant = standing.policy.grants.find((each) => each.name === name);
      if (name && !grant) return { decision: "deny", why: `the grant ${name} has been removed from the settings` };
      const stray = use.name === RESOURCES ? undefined : strayLimit(grant, tools);
      if (stray)
        return {
          decision: "deny",
          why: `the grant ${name} limits the argument "${stray}", which none of the server's tools has. The user must correct ${grant?.file}`,
        };
      const own = judgeTool(standing, use, this.#holding(grant));
      const isLocal = "command" in (this.#connections.settings[use.server] ?? {});
      return combine(
        [
          own,
          ...(isLocal ? judgeArguments(standing, user.workspace.view, use.args, use.readOnly ? "read" : "write") : []),
        ],
        own,
      );
    };
    const { refusal } = await gate.settle(user, {
      judge,
      subject: () => ({ kind: "tool", tool: entry.subject, input }),
      entry: () => ({
        ...entry,
        kind: "mcp",
        detail: { readOnly: use.readOnly, digest: digest(`${agent} ${call} ${input}`) },
      }),
      onAllowed: () => name && post({ agent, type: "grant.used", grant: name }),
    });
    if (refusal) throw new Failure("failed", `Nothing ran, because ${refusal}`);
    const ended = (decision: "allow" | "deny", rule: string, detail: Record<string, string | number>): Promise<void> =>
      gate.record({ ...entry, agent, call, kind: "mcpResult", decision, rule, detail });
    const blockage = await gate.guard.trail.blockage(signal);
    if (blockage) {
      await ended("deny", "audit.requireCollector", { outcome: "not sent" });
      throw new Failure("failed", `Nothing ran: ${blockage}`);
    }
    const began = now();
    const result = await send(this.#caller(user, { ...route, grant })).catch(async (error) => {
      await ended("allow", "the server gave no result", {
        outcome: signal.aborted ? "interrupted" : "no result",
        ms: now() - began,
      });
      throw error;
    });
    const isList = use.name === RESOURCES && use.args?.uri === undefined;
    const shown = showResult(result, isList ? { ...grant, records: [] } : (grant ?? {}), now());
    const isWithheld = shown.outcome === "withheld";
    await ended(
      isWithheld ? "deny" : "allow",
      isWithheld ? "the grant's filters could not read the result" : "the server answered",
      { outcome: shown.outcome, ms: now() - began, dropped: shown.dropped ?? 0 },
    );
    return { ...shown, text: gate.mask(shown.text) };
  }
}
