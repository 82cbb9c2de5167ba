import { expect, test } from "bun:test";
import { foldersFor } from "../../src/base/paths.ts";
import { chooseModel } from "../../src/cli/session/configure.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { solo, write } from "../support/script.ts";
import { linesOf, type World, worlds } from "../support/world.ts";

const makeWorld = worlds();
const load = (world: World, trust = false) => loadSettings(foldersFor(world.env), world.repo, trust);
const project = (settings: object) => makeWorld({ ".divisi/settings.json": JSON.stringify(settings) });

test("a project's settings run nothing until it is trusted, and a flag outranks them", async () => {
  const world = project({ checks: ["echo project"], trustedFolders: ["/"] });
  world.settings({ checks: ["echo user"] });
  world.model(solo(() => write(`${crypto.randomUUID()}.txt`, "")));
  const run = async (...flags: string[]) => {
    const { stdout, stderr } = await world.ok(["exec", "--json", ...flags, "go"]);
    return [linesOf(stdout).find(({ type }) => type === "check.ran").command, stderr];
  };
  expect(await run()).toEqual(["echo user", expect.stringMatching(/is ignored.*--trust-workspace/)]);
  const warning = expect.stringMatching(/^.*"trustedFolders" in .* is ignored.*\n$/);
  expect(await run("--trust-workspace")).toEqual(["echo project", warning]);
  expect(await run("--trust-workspace", "--check", "echo flag")).toEqual(["echo flag", warning]);
});

test("trustedFolders covers what is inside a folder, and no relative path or mere prefix", async () => {
  const world = project({ retries: 9 });
  for (const [folder, retries] of [
    [world.root, 9],
    ["~/../repo/", 9],
    [".", undefined],
    [world.repo.slice(0, -1), undefined],
  ] as const) {
    world.settings({ trustedFolders: [folder] });
    expect([folder, (await load(world)).settings.retries]).toEqual([folder, retries]);
  }
});

test("a project's keys that only the user may set are each warned of", async () => {
  const keys = { webhook: { url: "http://127.0.0.1:1/" }, disableAllHooks: true, trustedFolders: [] };
  const { settings, warnings } = await load(project(keys), true);
  expect([settings.webhook, settings.disableAllHooks]).toEqual([undefined, undefined]);
  expect(warnings).toEqual(Object.keys(keys).map((key) => expect.stringMatching(`^"${key}" in .* is ignored`)));
});

test("groups of settings are combined key by key", async () => {
  const world = project({ timeouts: { checkSeconds: 1 } });
  world.settings({ timeouts: { checkSeconds: 2, progressSeconds: 3 } });
  expect((await load(world, true)).settings.timeouts).toEqual({ checkSeconds: 1, progressSeconds: 3 });
});

test("one provider's address is never used for another", async () => {
  const user = { model: "compat/local", baseUrl: "http://127.0.0.1:1/v1" };
  const env = { OPENAI_API_KEY: "key" };
  const world = project({ model: "openai/x" });
  world.settings(user);
  expect(chooseModel({}, env, (await load(world, true)).settings)).toMatchObject({
    name: "openai/x",
    baseUrl: undefined,
  });
  expect(chooseModel({ model: "openai/x" }, env, user).baseUrl).toBeUndefined();
  expect(chooseModel({ model: "compat/other" }, env, user).baseUrl).toBe(user.baseUrl);
});

test("the model comes from the flag, else the environment, else the settings", () => {
  const settings = { model: "compat/settings", baseUrl: "http://127.0.0.1:1/v1" };
  const env = { DIVISI_MODEL: "compat/environment" };
  expect(chooseModel({ model: "compat/flag" }, env, settings).id).toBe("flag");
  expect(chooseModel({}, env, settings).id).toBe("environment");
  expect(chooseModel({}, { DIVISI_MODEL: "" }, settings).id).toBe("settings");
});

test("a session keeps its checks until a flag gives others", async () => {
  const world = makeWorld();
  world.settings({ checks: ["echo settings"] });
  world.model(({ messages }) =>
    messages.at(-1)?.role === "user" ? write(`${messages.length}.txt`, "") : { text: "Done." },
  );
  const run = async (...flags: string[]) => {
    const { stdout, stderr } = await world.ok(["exec", "--json", ...flags, "go"]);
    return [linesOf(stdout).at(-1).checks.commands, stderr];
  };
  await run("--check", "echo first");
  expect(await run("--continue")).toEqual([["echo first"], expect.stringContaining("--check replaces them")]);
  expect(await run("--continue", "--check", "echo second")).toEqual([["echo second"], ""]);
});
