import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { foldersFor } from "../../src/base/paths.ts";
import { chooseModel } from "../../src/cli/session/configure.ts";
import { startModel } from "../support/model-server.ts";
import { bash, call, resultsOf, solo, together } from "../support/script.ts";
import { hasSandbox, type World, worlds } from "../support/world.ts";

const makeWorld = worlds();
const KEY = "sk-stored-secret";
const configPath = (world: World, name: string) => join(foldersFor(world.env).config, name);
const login = (world: World, model: string, flags: string[] = [], stdin = `${KEY}\n`) =>
  world.run(["login", "--model", model, ...flags], { stdin, env: { DIVISI_LOCAL_SERVERS: "" } });

test("a key from stdin is stored for its owner alone, and the settings keep their comments", async () => {
  const world = makeWorld();
  const [settings, credentials] = [configPath(world, "settings.json"), configPath(world, "credentials.json")];
  world.write({
    [settings]: '// Mine\n{\n  "retries": 1, // Few\n  // At home\n  "baseUrl": "http://old.invalid/v1", // Old\n}\n',
    [credentials]: "",
  });
  const run = await login(world, "anthropic/x");

  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining("anthropic/x") });
  expect(fs.statSync(credentials).mode & 0o777).toBe(0o600);
  expect(JSON.parse(world.read(credentials) ?? "").keys).toEqual({ anthropic: KEY });
  expect(world.read(settings)?.match(/\/\/ [\w ]+/g)).toEqual(["// Mine", "// Few", "// At home", "// Old"]);
  expect(Bun.JSONC.parse(world.read(settings) ?? "")).toEqual({ retries: 1, model: "anthropic/x" });
  expect(run.stdout + run.stderr).not.toContain(KEY);
});

test("a mistake is explained without the key, and nothing is written", async () => {
  const world = makeWorld();
  for (const [model, stdin, code, message] of [
    ["anthropic/x", "", 2, /needs an API key/],
    ["anthropic/x", `${KEY} twice`, 2, /Copy it again/],
    ["acme/x", KEY, 2, /Unknown provider/],
    ["compat/x", KEY, 3, /--base-url/],
  ] as const) {
    const run = await login(world, model, [], stdin);
    expect(run).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(run.stderr).not.toContain(KEY);
  }
  expect(fs.existsSync(configPath(world, ""))).toBe(false);

  world.write({ [configPath(world, "credentials.json")]: `{"keys":{"a":${KEY}` });
  const { stderr } = await login(world, "anthropic/x");
  expect(stderr).toMatch(/credentials.json cannot be read.*divisi login/);
  expect([stderr.includes(KEY), world.read(configPath(world, "settings.json"))]).toEqual([false, undefined]);
});

test("a stored key goes only to its own provider at its own address, however that is spelt", async () => {
  const world = makeWorld();
  const [own, other] = ["http://own.invalid/v1", "http://other.invalid/v1"];
  await login(world, "openai/x", ["--base-url", "http://own.invalid"]);
  Object.assign(world.env, { DIVISI_MODEL: "compat/x", DIVISI_BASE_URL: other });
  await login(world, "anthropic/x", [], "sk-second");
  const keyFor = (model: string, baseUrl?: string, env = {}) =>
    chooseModel({ model, baseUrl }, { HOME: world.home, ...env }, {}).apiKey;

  expect([keyFor("openai/y", own), keyFor("openai/x", `${own}/responses`)]).toEqual([KEY, KEY]);
  expect(keyFor("anthropic/x")).toBe("sk-second");
  expect([keyFor("openai/x", other), keyFor("compat/x", own), keyFor("anthropic/x", other)]).toEqual(
    Array(3).fill(undefined),
  );
  expect(() => keyFor("openai/x")).toThrow("needs an API key");
  expect(keyFor("openai/x", own, { OPENAI_API_KEY: "sk-environment" })).toBe("sk-environment");
});

test.skipIf(!hasSandbox)("the key reaches the provider, and no agent or log", async () => {
  const world = makeWorld();
  const path = configPath(world, "credentials.json");
  const server = startModel(
    solo(together(bash(`cat ${path}; env`), call("read_file", { path }), call("search", { pattern: "sk-", path }))),
  );
  using _ = { [Symbol.dispose]: server.stop };
  await login(world, "compat/x", ["--base-url", server.url]);
  const { stdout } = await world.ok(["exec", "--json", "go"]);

  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${KEY}`));
  expect(resultsOf(server)).toHaveLength(3);
  expect(stdout + server.requests[1]?.raw).not.toContain(KEY);
});
