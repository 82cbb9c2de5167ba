import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { bash, write } from "../support/script.ts";
import { type World, worlds } from "../support/world.ts";
import { delegate, MODES } from "./harness.ts";

const makeWorld = worlds();
const hasPython = Bun.which("python3") !== null && Bun.spawnSync(["python3", "-c", "import venv"]).success;

/** A virtual environment with the project's src folder installed as editable, and a script like pytest's. */
function installEditable(world: World, venv: string): void {
  Bun.spawnSync(["python3", "-m", "venv", "--without-pip", venv], { env: world.env });
  const [site] = new Bun.Glob("lib/*/site-packages").scanSync({ cwd: venv, absolute: true, onlyFiles: false });
  world.write({
    [`${site}/core.pth`]: `${world.path("src")}\n`,
    [`${venv}/bin/verify`]: `#!${venv}/bin/python\nimport core\nassert core.OK, "core is broken"\n`,
  });
  fs.chmodSync(`${venv}/bin/verify`, 0o755);
}

describe.each(MODES)("$mode", ({ test: testHere, enter }) => {
  testHere("links in node_modules lead to the child's code, and the user's install is never written", async () => {
    const world = makeWorld({ ".gitignore": "node_modules/\n.env\n", "packages/core/ok": "yes\n" });
    world.write({ "node_modules/dep/index": "dep\n", "node_modules/@app/.keep": "", ".env": "A=1\n" });
    fs.symlinkSync("../../packages/core", world.path("node_modules/@app/core"));
    fs.symlinkSync(world.path("packages/core"), world.path("node_modules/absolute"));
    world.write({ [join(world.root, "sibling/index")]: "sibling\n" });
    fs.symlinkSync("../../sibling", world.path("node_modules/sibling"));
    const look = "cat node_modules/@app/core/ok node_modules/absolute/ok node_modules/{dep,sibling}/index .env";
    const { seen, merged } = await delegate(
      world,
      {
        bad: [write("packages/core/ok", "no\n"), bash(`${look}; echo spoilt > node_modules/dep/index`)],
        good: [bash("cat node_modules/dep/index > copied")],
      },
      { flags: [...enter(world), "--max-agents", "1", "--check", "grep yes node_modules/@app/core/ok"] },
    );
    expect(seen("bad")[1]).toBe("no\nno\ndep\nsibling\nA=1");
    expect(merged).toMatch(/bad: REFUSED.*good: landed/s);
    expect(["copied", "node_modules/dep/index", "packages/core/ok"].map((path) => world.read(path))).toEqual([
      "dep\n",
      "dep\n",
      "yes\n",
    ]);
  });

  for (const where of hasPython ? ["inside", "outside"] : []) {
    testHere(`an editable install ${where} the project imports the child's code`, async () => {
      const world = makeWorld({ ".gitignore": "env/\n", "src/core.py": "OK = True\n" });
      const venv = where === "inside" ? world.path("env") : join(world.root, "venv");
      installEditable(world, venv);
      const flags = [...enter(world), "--check", where === "inside" ? "env/bin/verify" : "verify"];
      if (where === "outside") Object.assign(world.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${world.env.PATH}` });
      const { merged } = await delegate(
        world,
        { bad: [write("src/core.py", "OK = False\n")], good: [write("src/core.py", "OK = 1\n")] },
        { flags },
      );
      expect(merged).toMatch(/bad: REFUSED.*core is broken.*good: landed/s);
      expect(world.read("src/core.py")).toBe("OK = 1\n");
    });
  }
});

test("a kept copy is renewed once the user reinstalls", async () => {
  const world = makeWorld({ ".gitignore": "node_modules/\n" });
  for (const version of ["1\n", "2\n"]) {
    world.write({ "node_modules/dep/version": version });
    await delegate(world, { kid: [bash("cp node_modules/dep/version seen")] }, { flags: ["--no-sandbox"] });
    expect(world.read("seen")).toBe(version);
  }
});

test.each([
  ["a link in its place", "rm -r node_modules; ln -s $REPO/node_modules node_modules"],
  ["a link in place of a cache", "ln -s $REPO/node_modules/dep node_modules/.cache"],
  ["what is in its caches", "mkdir node_modules/.cache; touch node_modules/.cache/first"],
])("a kept copy does not pass on %s", async (_, command) => {
  const world = makeWorld({ ".gitignore": "node_modules/\n" });
  world.write({ "node_modules/dep/version": "1", "first.sh": `REPO=${world.repo}; ${command}` });
  const flags = ["--yolo"];
  await delegate(world, { kid: [bash("sh first.sh; touch one")] }, { flags });
  const second = bash("find node_modules/ ! -type d; rm -rf node_modules/.cache/* node_modules/*; touch two");
  const { seen } = await delegate(world, { kid: [second] }, { flags });
  expect([seen("kid")[0], world.read("node_modules/dep/version")]).toEqual(["node_modules/dep/version", "1"]);
});

test("listed files and set-up are ready before the child starts", async () => {
  const world = makeWorld({ ".gitignore": "local/\n*.made\n" });
  world.write({ "local/config": "listed\n", "local/other": "" });
  world.settings({ worktrees: { include: ["local/config"], setup: "cp local/config it.made" } });
  const { seen } = await delegate(world, { kid: [bash("cat it.made; ls local")] });
  expect(seen("kid")).toEqual(["listed\nconfig"]);
});

test("ignored code among the sources reaches a child, but not what tsc emits, nor other ignored files", async () => {
  const world = makeWorld({ ".gitignore": "_version.py\n*.js\n*.log\n", "src/app.ts": "" });
  world.write({ "src/_version.py": "1\n", "src/app.js": "stale", "src/debug.log": "" });
  const { seen } = await delegate(world, { kid: [bash("LC_ALL=C ls src; echo 2 > src/_version.py; touch new")] });
  expect(seen("kid")[0]).toStartWith("_version.py\napp.ts");
  expect(seen("kid")[0]).not.toMatch(/app\.js|debug\.log/);
  expect([world.read("src/_version.py"), world.read("new")]).toEqual(["1\n", ""]);
});

test("a failed set-up is told apart from failed checks", async () => {
  const world = makeWorld();
  world.settings({ worktrees: { setup: "echo no database; false" } });
  expect((await delegate(world, { kid: [] })).reports).toMatch(/could not start.*no database/s);
  world.settings({ worktrees: { setup: "test ! -f poison" } });
  const { merged } = await delegate(world, { kid: [write("poison", "")] }, { flags: ["--check", "true"] });
  expect(merged).toMatch(/REFUSED.*could not be set up/s);
});

test("a link named node_modules is never merged, and clean-up does not follow it", async () => {
  const world = makeWorld({ ".gitignore": "node_modules/\n" });
  const target = join(world.root, "shared");
  world.write({ [`${target}/keep`]: "kept" });
  const link = bash(`ln -s ${target} node_modules; touch a; git add -A; git commit -qm Link; git ls-files`);
  const { seen } = await delegate(world, { kid: [link], next: [] }, { flags: ["--max-agents", "1"] });
  await world.ok(["gc", "--yes"]);
  expect(seen("kid")).toEqual([".gitignore\na"]);
  expect(fs.readdirSync(world.repo).sort()).toEqual([".git", ".gitignore", "a"]);
  expect(world.read(`${target}/keep`)).toBe("kept");
});
