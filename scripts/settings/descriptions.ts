/** What each setting means. The words are kept out of src/settings so that reading a settings file never loads them. */
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables in that way
import { HOOK_EVENTS } from "../../src/settings/hooks.ts";
import { FOREIGN_KEYS } from "../../src/settings/servers.ts";

/** Markdown, with links that start from docs/. */
export type Description = [meaning: string, byDefault?: string];

export interface Section {
  title: string;
  intro?: string;
  /** The objects that have these keys, if not the file itself. `[]` is an item of a list, and capitals are any name. */
  under?: string[];
  keys: Record<string, Description>;
}

const codes = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(", ");

export const SECTIONS: Section[] = [
  {
    title: "Models",
    keys: {
      model: [
        "The [model](models.md), as `PROVIDER/ID`. Flag: `--model`. Variable: `DIVISI_MODEL`.",
        "by the key that is set",
      ],
      baseUrl: ["Where its requests go. Flag: `--base-url`. Variable: `DIVISI_BASE_URL`.", "the provider's"],
      contextWindow: [
        "Its context, in tokens. Variable: `DIVISI_CONTEXT_WINDOW`.",
        "the model's, or 128,000 if it is not listed",
      ],
      effort: ["How hard it reasons. Flag: `--effort`.", "the provider's"],
      fallback: [
        "[Models to use](model-requests.md#fallbacks) while those before are down. Flags: `--fallback`, `--no-fallback`.",
      ],
      retries: ["How often one model call is [tried again](model-requests.md#failures-and-retries)", "6"],
      providers: ["[Endpoints of your own](#providers), and changes to those that are built in, by name"],
      local: ["How [local models](local.md) run"],
      "local.lean": ["Forces the [lean profile](local.md#the-lean-profile) on or off", "by the model's size"],
      "local.toolCalls": ["How the model [calls tools](local.md#tool-calls)", "by its chat template"],
      "local.server": ["The program that `local/` starts", "`llama-server` on the `PATH`"],
      "local.serverArgs": ['More arguments for it, such as `["--threads", "8"]`. Host and port are Divisi\'s.'],
      "local.idleSeconds": [
        "How long it may sit unused before it is stopped. The next request starts it again.",
        "900",
      ],
    },
  },
  {
    title: "Work",
    keys: {
      checks: [
        "[Commands that must pass](checks.md), in order. `[]` means none. Flags: `--check`, `--no-checks`.",
        "detected",
      ],
      install: [
        "The command that installs dependencies after a manifest changes",
        "by lockfile: npm, pnpm, Yarn, Bun, uv, Poetry, pip, Cargo, Go",
      ],
      children: ["Whether the lead can use [children](children.md) and workflows. Flag: `--no-children`.", "`true`"],
      maxAgents: ["Children at work at once. Flag: `--max-agents`.", "cores minus two, from 2 to 16"],
      maxSteps: ["The lead's model calls in one turn. Flag: `--max-steps`.", "2,000"],
      maxChildSteps: ["A child's model calls on one task", "500"],
      timeouts: ["Time limits"],
      "timeouts.firstTokenSeconds": ["The [wait for a reply](model-requests.md#deadlines) to begin", "600"],
      "timeouts.progressSeconds": ["Each silence after a reply has begun", "300"],
      "timeouts.checkSeconds": ["The limit for each check or install", "1,800"],
      worktrees: ["How [worktrees](worktrees.md) are made"],
      "worktrees.dir": [
        "Where they are kept. It may begin with `~`, or start from the repository's top.",
        "`~/.local/state/divisi/worktrees`",
      ],
      "worktrees.include": [
        "Ignored files and folders that they also get, as paths or globs",
        "`.env`, `.env.local`, `.env.test`",
      ],
      "worktrees.setup": ["A command that runs in each one before it is used"],
      atlas: ["The [code index](atlas.md)"],
      "atlas.enabled": ["Whether sessions use it", "`true`"],
      "atlas.packTokens": ["The most code that a child [starts with](atlas.md#context-packs), or 0 for none", "3,000"],
      "atlas.embeddings": ["[Where vectors come from](atlas-ranking.md#vectors)", "a local model, once fetched"],
      "atlas.embeddings.model": ["An ONNX model of the Hugging Face hub, or with `url` a model of that endpoint"],
      "atlas.embeddings.folder": ["A folder with an ONNX model and its `tokenizer.json`"],
      "atlas.embeddings.url": ["An OpenAI-style embeddings endpoint"],
      "atlas.embeddings.key": ["That endpoint's key, best written as `${VARIABLE}`"],
    },
  },
  {
    title: "Access",
    keys: {
      approvalMode: ["[When agents ask](permissions.md#modes). Flags: `--approval-mode`, `--yolo`.", "`onRequest`"],
      rules: ["[What is allowed, asked about or denied](#rules). Deny beats ask, and ask beats allow."],
      "rules.allow": ["What needs no approval"],
      "rules.ask": ["What needs approval"],
      "rules.deny": ["What is refused"],
      sandbox: ["Changes to the [sandbox](sandbox.md). A path may begin with `~`, or start from the repository's top."],
      "sandbox.writable": ["More folders that commands may write in. They must exist."],
      "sandbox.readable": [
        "Credential paths or sockets to open after all, whole or in part. Never Divisi's own files.",
      ],
      "sandbox.engine": ["The [engine](sandbox-engines.md), on Linux", "bubblewrap if it is installed"],
      budgets: ["[Where work stops](#budgets)"],
      "budgets.session": ["The budget for the whole life of a session. Flag: `--budget`."],
      "budgets.child": ["The budget for each child. Flag: `--child-budget`."],
      grants: [
        "[Slices of an MCP server](#grants) for agents, each by a name of up to 64 letters, digits, `-` and `_`",
      ],
      peers: ["Whose [messages](peers.md#consent) need no consent. Flag: `--peers`.", "`repository`"],
      trustedFolders: [
        "Folders whose projects' settings are [trusted](settings.md#trust). Read only from your own file.",
      ],
      audit: ["Where the audit trail is [shipped](audit-shipping.md). Not read from a project.", "kept locally"],
      "audit.collector": ["An OTLP/HTTP address"],
      "audit.headers": ["Sent with each batch. `${NAME}` comes from the environment."],
      "audit.requireCollector": ["No MCP call is made until the collector has acknowledged its record", "`false`"],
    },
  },
  {
    title: "Extensions",
    keys: {
      mcpServers: ["[MCP servers](#mcp-servers), by name. A faulty one is left out with a warning."],
      hooks: ["[Commands that run at fixed points](#hooks), by event"],
      disableAllHooks: [
        "Turns off all hooks but the administrator's. Read only from your own file. Flag: `--no-hooks`.",
        "`false`",
      ],
      skills: ["`false` turns off [skills and commands](skills.md)", "`true`"],
      "skills.disabled": ["The names of skills and commands to turn off"],
      memory: ["Whether agents read and keep [notes](memory.md)", "`true`"],
      webhook: [
        "Told when a [background session](webhook.md) needs a person or ends a turn. Read only from your own file.",
      ],
      "webhook.url": ["Where to POST. `${NAME}` comes from the session's environment."],
      "webhook.headers": ["Sent with each POST. `${NAME}` comes from the session's environment."],
      $schema: ["Where an editor finds the [JSON Schema](settings.md#in-an-editor). Divisi ignores it."],
    },
  },
  {
    title: "Providers",
    intro: "[Providers](providers.md#endpoints-of-your-own) has examples.",
    under: ["providers.NAME"],
    keys: {
      api: ["The wire format", "`chat` for a new provider"],
      baseUrl: ["Its address. A new provider needs one."],
      keyVariable: [
        "The name of the variable that holds its key, which outranks `DIVISI_API_KEY`",
        "a key from `divisi login`, if there is one",
      ],
      keyCommand: [
        "A program and its arguments, which prints the key, in place of any other. It runs outside the workspace, at most every two minutes or after a refusal, for up to a minute. `--offline` does not confine it.",
      ],
      headers: ["Added to each request. Write a secret as `${VARIABLE}`, so that it is masked."],
      body: [
        "More members for each request, such as OpenRouter's `provider`. On Bedrock they go in `additionalModelRequestFields`.",
      ],
      maxConcurrent: ["The most requests at once"],
      region: ["The region, for [Bedrock and Vertex](providers.md#clouds)"],
      project: ["The Google Cloud project, for Vertex"],
      profile: ["The AWS profile, for Bedrock"],
      models: [
        "What you know of its models, by id, which outranks the [catalog](models.md#the-catalog). Other ids work too.",
      ],
      "models.ID.api": ["This model's wire format", "the provider's"],
      "models.ID.contextWindow": ["Its context, in tokens"],
      "models.ID.maxOutputTokens": ["The most tokens in one reply"],
      "models.ID.tools": ["Whether it calls tools"],
      "models.ID.vision": ["Whether it takes images"],
      "models.ID.reasoning": ["Whether it reasons, and so is sent an effort"],
      "models.ID.patches": ["Whether it edits with [`apply_patch`](tools.md#patches)"],
      "models.ID.lean": ["Whether it gets the [lean profile](local.md#the-lean-profile)"],
      "models.ID.prices": ["US dollars for a million tokens"],
      "models.ID.prices.input": ["The price of input"],
      "models.ID.prices.output": ["The price of output"],
      "models.ID.prices.cacheRead": ["The price of input that is read from the cache"],
      "models.ID.prices.cacheWrite": ["The price of input that is written to the cache"],
    },
  },
  {
    title: "Rules",
    intro: "A rule has exactly one of these, apart from `outside`. [Rules](rules.md) says how each is matched.",
    under: ["rules.allow[]", "rules.ask[]", "rules.deny[]"],
    keys: {
      command: ["The first words of one command"],
      outside: ["With `command`: it runs outside the sandbox, or on a deny rule only inside"],
      path: ["A glob of paths to read or change"],
      write: ["A glob of paths to change"],
      host: ["Such as `example.com`, `*.example.com` or `example.com:8443`"],
      tool: ["An MCP tool, as `SERVER/TOOL`"],
    },
  },
  {
    title: "Budgets",
    intro: "[Budgets](budgets.md) says what counts, and what happens when one runs out.",
    under: ["budgets.session", "budgets.child"],
    keys: {
      usd: ["Cost, in US dollars"],
      tokens: ["Tokens in and out"],
      steps: ["Requests to the model"],
      seconds: ["Time at work"],
    },
  },
  {
    title: "MCP servers",
    intro: `A [server](mcp.md) has a \`command\` or a \`url\`. These keys of other programs are ignored: ${codes(FOREIGN_KEYS)}.`,
    under: ["mcpServers.NAME"],
    keys: {
      type: ["The transport", "by `command` or `url`"],
      command: ["The program of a stdio server. It gets your environment without provider keys, plus `env`."],
      args: ["The program's arguments"],
      env: ["More variables for the program"],
      cwd: [
        "The program's folder, from the top of the agent's workspace",
        "that top, [with exceptions](mcp.md#processes-and-failures)",
      ],
      sandbox: [
        "[Confines](sandbox.md) the program as its agent's commands are. Only a session starts such a server; `mcp list` and `mcp prompt` do not.",
        "`false`",
      ],
      url: ["The address of an HTTP server"],
      headers: ["Sent with every request to `url`"],
      oauth: ["How to [log in](mcp.md#logging-in) to `url`"],
      "oauth.clientId": ["A client that you registered", "Divisi registers itself"],
      "oauth.clientSecret": ["That client's secret"],
      "oauth.scopes": ["The scopes to ask for"],
      "oauth.callbackPort": ["The loopback port that the browser comes back to"],
      startSeconds: ["Time to start and list its tools", "30"],
      callSeconds: ["Time for one request. Progress reports do not extend it.", "120"],
      grantsOnly: ["The lead gets nothing of it without a [grant](grants.md)", "`false`"],
      disabled: ["It is never started", "`false`"],
      description: ["A note on what it is for"],
    },
  },
  {
    title: "Grants",
    intro: "[Grants](grants.md) has an example, and says how fields are matched.",
    under: ["grants.NAME"],
    keys: {
      server: ["The MCP server's name"],
      tools: ["Its tools, by the server's own names, with `*`"],
      description: ["Shown to the lead, with the name and the tools"],
      resources: ["URIs that may be read, with `*`"],
      credential: [
        "Laid over the server's own. It gets a connection of its own, and a variable that it names is removed from every command's environment.",
      ],
      "credential.env": ["Variables, for a stdio server"],
      "credential.headers": ["Headers, for an HTTP server"],
      writes: [
        "For tools that are not marked read-only. `confirm` asks at each call, under `--yolo` too, and `exec` refuses it.",
        "a tool named in full is allowed, and one that a `*` takes in is denied",
      ],
      arguments: ["[Limits on what is sent](grants.md#limits-on-arguments)"],
      "arguments[].field": ["The argument, by name or dotted path"],
      "arguments[].allow": ["Patterns, one of which each value must fit"],
      "arguments[].deny": ["Patterns that no value may fit"],
      "arguments[].max": ["The greatest value"],
      records: ["[Filters](grants.md#filters) that drop items from a result"],
      "records[].field": ["The field, by name or dotted path"],
      "records[].allow": ["An item is dropped unless a value fits one of these"],
      "records[].deny": ["An item is dropped if a value fits one of these"],
      "records[].since": [
        "The earliest to keep: an age such as `30d`, `12h` or `15m`, a date, or a time with its zone",
      ],
      "records[].until": ["The latest to keep, written as `since` is"],
      redact: ["Fields whose values are replaced in a result"],
      patterns: ["Regular expressions that are replaced in all of a result"],
      maxCalls: ["Calls in one session, across its agents and resumes"],
      expires: ["A date, which lasts to its end in UTC, or a time with its zone"],
    },
  },
  {
    title: "Hooks",
    intro: `The [events](hooks.md#events) are ${codes(HOOK_EVENTS)}.`,
    under: ["hooks.EVENT[]"],
    keys: {
      matcher: ["Names such as `Edit|Write`, or a regular expression", "everything"],
      hooks: ["What to run"],
      "hooks[].type": ["Hooks of other types are named and skipped", "`command`"],
      "hooks[].command": ["A shell command, which gets JSON on stdin"],
      "hooks[].args": ["With these, `command` is a program and no shell reads it"],
      "hooks[].timeout": ["Seconds. More than an hour counts as an hour.", "60"],
      "hooks[].if": ["Such as `Bash(git push *)` or `Edit(*.ts)`. It errs towards running the hook."],
      "hooks[].async": ["Nothing waits for it or hears its answer. 16 run at once, and more are dropped.", "`false`"],
      "hooks[].guard": ["`false` keeps a [guard](hooks.md#answers) that fails from blocking", "`true`"],
      "hooks[].sandbox": ["Whether it runs [in the sandbox](hooks.md#access)", "only a project's do"],
    },
  },
  {
    title: "The administrator's file",
    intro:
      "[That file](administration.md) takes `rules`, `grants`, `mcpServers`, `hooks`, `budgets` and `audit`, and only it takes these.",
    keys: {
      enforce: ["What users and projects cannot change"],
      "enforce.sandbox": [
        "No `--no-sandbox` or `--yolo`, no command or stdio server of the user's outside, and the `sandbox` settings of the user and the project are ignored",
        "`false`",
      ],
      "enforce.approvalModes": [
        "The modes that may be chosen. The first replaces a default or a setting that is not listed.",
        "all",
      ],
      "enforce.only": ["What counts only from this file. With `allowRules`, answers hold once."],
    },
  },
];

export function pathOf(parent: string, key: string): string {
  return parent ? `${parent}.${key}` : key;
}

export const DESCRIPTIONS: ReadonlyMap<string, Description> = new Map(
  SECTIONS.flatMap(({ under = [""], keys }) =>
    under.flatMap((parent) =>
      Object.entries(keys).map(([key, description]) => [pathOf(parent, key), description] as const),
    ),
  ),
);
