/** What a page's commands take for granted: a project, a model, earlier sessions, and servers of the test's own. */
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../src/base/text.ts";
import { filesystemEntry } from "../support/mcp/entries.ts";
import { startProtectedMail } from "../support/mcp/oauth.ts";
import type { Script } from "../support/model-server.ts";
import { askerOf, solo, write } from "../support/script.ts";
import { DIVISI, eventually, type World } from "../support/world.ts";
import { blocksOf } from "./pages.ts";

export interface Stage {
  /** Text in a command that a reader would replace with their own, and what the test replaces it with. */
  standIns?: Record<string, string>;
  /** Sees each piece of what the commands print. */
  onOutput?: (text: string) => unknown;
  close?: () => void;
}

export const PROJECT = {
  "README.md": "# Project\n",
  "users.js": "export function getUser() {}\n",
  "main.js": 'import { getUser } from "./users.js";\ngetUser();\n',
  "package.json": JSON.stringify({ type: "module", scripts: { bench: "true", test: "true" } }),
};

/** It finds nothing wrong, gives the JSON that is asked for, and otherwise says that it is done. */
const agreeable: Script = (request) => {
  if (request.system.includes("You verify a goal")) return { text: '{"met": true, "evidence": "It is so."}' };
  if (askerOf(request) === "reviewer") return { text: '{"findings": []}' };
  if (request.raw.includes("rate the risk")) return { text: '{"risk": "low"}' };
  return { text: request.raw.includes("still use callbacks") ? '{"modules": ["users.js"]}' : "Done." };
};

function addProgram(world: World, name: string, script: string) {
  const path = join(world.home, "bin", name);
  world.write({ [path]: `#!/bin/sh\n${script}\n` });
  chmodSync(path, 0o755);
}

/** Every provider that the pages name is the scripted model. So is the proxy, which keeps a slip on this machine. */
function setModel(world: World, script: Script) {
  const { url } = world.model(script);
  const prices = { input: 1, output: 1 };
  const hosted = ["anthropic", "openai", "google", "openrouter"].map((name) => [name, { baseUrl: url }]);
  world.settings({ providers: { ...Object.fromEntries(hosted), compat: { models: { scripted: { prices } } } } });
  const proxy = new URL(url).origin;
  Object.assign(world.env, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: "127.0.0.1", DIVISI_LOCAL_SERVERS: "" });
}

async function withSession(world: World) {
  await world.ok(["exec", "speed up the lexer"]);
}

function freePort() {
  using server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  return String(server.port);
}

/** Each prepares the world, and may return a `Stage`. */
const STAGES: Record<string, (world: World) => unknown> = {
  "README.md": (world) => symlinkSync(world.repo, join(world.root, "your-project")),
  "docs/atlas.md": (world) => addProgram(world, "gh", "echo getUser throws"),
  "docs/audit.md": withSession,
  "docs/eval.md": (world) =>
    world.write({
      "tasks/a/task.yaml": "prompt: Add a file.\ncheck: test -f added\n",
      "tasks/a/repo/README.md": "",
      "tasks/a/solution/added": "",
    }),
  "docs/eval-tasks.md": (world) => {
    world.git("clone", "-q", ".", "clones/example__app");
    const [base_commit, problem_statement] = [world.git("rev-parse", "HEAD"), "It has a bug."];
    const instance = { instance_id: "example__app-1", repo: "example/app", base_commit, problem_statement };
    world.write({ "verified.jsonl": `${JSON.stringify(instance)}\n` });
  },
  "docs/first-steps.md": (world) => {
    world.write({ "key.txt": "made-up-key\n" });
    return { standIns: { "http://127.0.0.1:8080/v1": world.server!.url } };
  },
  "docs/history.md": async (world) => {
    setModel(world, solo(write("a", "a"), write("b", "b")));
    await withSession(world);
    const { seq } = (await world.events()).findLast(({ type }) => type === "model.requested");
    const [, point] = await world.json(["rewind", "--list"]);
    return { standIns: { " 42": ` ${seq}`, "--to 4": `--to ${point.id}` } };
  },
  "docs/mcp.md": (world) => {
    const { command, args = [] } = filesystemEntry(world.repo);
    addProgram(world, "npx", `exec ${[command, ...args].map(shellWord).join(" ")}`);
    const tracker = startProtectedMail();
    return {
      standIns: { "https://mcp.example.com/mcp": tracker.url },
      onOutput: (text) =>
        Promise.all([...text.matchAll(/http:\/\/127\.0\.0\.1:\d+\/approve\S+/g)].map(([url]) => fetch(url))),
      close: tracker[Symbol.dispose],
    };
  },
  "docs/peers.md": async (world) => {
    setModel(world, () => new Promise(() => {}));
    world.start(["exec", "keep busy"]);
    await eventually(() => world.server!.requests.length > 0);
    return { standIns: { "3f9a1c27b8d4": (await world.json(["peers"]))[0].id } };
  },
  "docs/review.md": (world) => {
    world.git("switch", "-qc", "topic");
    world.write({ "topic.js": "export {};\n" });
    world.commit();
    world.git("switch", "-q", "main");
    world.write({ "README.md": "# Changed\n" });
  },
  "docs/sessions.md": withSession,
  "docs/sharing-remote.md": async (world) => {
    await withSession(world);
    const { watchUrl } = await world.json(["share"]);
    const ports = { "7433 --proxy": `${freePort()} --proxy`, "--port 7433 ": `--port ${freePort()} ` };
    return { standIns: { ...ports, "https://divisi.example.com/#TOKEN": watchUrl } };
  },
  "docs/usage.md": (world) => {
    addProgram(world, "pytest", "true");
    world.write({ "task.md": "Tidy up.\n" });
  },
  "docs/workflows.md": (world) => {
    addProgram(world, "npx", "true");
    world.write({ "upgrade.yaml": blocksOf("docs/workflow-files.md", /^yaml$/)[0]!, "STYLE.md": "async functions\n" });
  },
};

export async function setStage(world: World, page: string): Promise<Stage> {
  addProgram(world, "divisi", `exec ${shellWord(DIVISI)} "$@"`);
  Object.assign(world.env, { PATH: `${join(world.home, "bin")}:${world.env.PATH}`, TMPDIR: world.root });
  setModel(world, agreeable);
  return { ...((await STAGES[page]?.(world)) as Stage | undefined) };
}
