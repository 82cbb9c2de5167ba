import { expect, setSystemTime, spyOn, test } from "bun:test";
import { rmSync } from "node:fs";
import { Memo } from "../../src/atlas/overlap/memo.ts";
import { OverlapFinder } from "../../src/atlas/overlap.ts";
import { SimulatedTrees } from "../sim/trees.ts";
import { worlds } from "../support/world.ts";
import { sessions } from "../workspace/harness.ts";

const open = sessions();
const makeWorld = worlds();

type Files = Record<string, string>;
/** `null` deletes a file. */
type Edits = Record<string, string | null>;

async function project(files: Files) {
  const world = makeWorld(files);
  const workspaces = await open(world, false);
  const treeWith = async (edits: Edits) => {
    world.git("checkout", "-q", ".");
    world.git("clean", "-qfd");
    for (const [path, text] of Object.entries(edits))
      text === null ? rmSync(world.path(path)) : world.write({ [path]: text });
    return (await workspaces.home().snapshot()).tree;
  };
  const work = async (name: string, edits: Edits, landed: Edits = {}) => ({
    name,
    base: await treeWith(landed),
    tree: await treeWith({ ...landed, ...edits }),
  });
  return { trees: workspaces.trees, finder: new OverlapFinder(workspaces.trees), work };
}

async function overlaps(files: Files, alice: Edits, bob: Edits, landedBeforeBob: Edits = {}) {
  const { finder, work } = await project(files);
  const [one, other] = [await work("alice", alice), await work("bob", bob, landedBeforeBob)];
  const found = await finder.between(one, other);
  expect(await finder.between(other, one)).toEqual(found);
  return found;
}

const keys = async (...given: Parameters<typeof overlaps>) => (await overlaps(...given)).map(({ key }) => key);

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const edited = (line: number, text: string, lines = LINES) => ({ "a.txt": lines.replace(`${line}`, text) });
const USER = "export function getUser(id) {\n  return id;\n}\n";
const BASE = { "src/user.ts": USER };
const RENAME = { "src/user.ts": USER.replace("get", "load") };
const CALL = { "src/page.ts": 'import { getUser } from "./user.ts";\ngetUser(1);\n' };

test("only edits that would conflict are an overlap", async () => {
  const base = { "a.txt": LINES, "yarn.lock": "1" };
  expect(await overlaps(base, edited(2, "a"), edited(2, "b"))).toEqual([
    { key: "file a.txt", text: "alice and bob made conflicting edits to a.txt." },
  ]);
  expect(await keys(base, { "a.txt": null, new: "a" }, { ...edited(2, "b"), new: "b" })).toEqual([
    "file a.txt",
    "file new",
  ]);
  expect(await keys(base, edited(2, "a"), edited(8, "b"))).toEqual([]);
  expect(await keys(base, edited(2, "a"), edited(2, "a"))).toEqual([]);
  expect(await keys(base, { "yarn.lock": "a" }, { "yarn.lock": "b" })).toEqual([]);
});

test.each(["lib", "main", "index"])("a rename in %s.ts meets a caller that imports that file", async (name) => {
  const moved = (files: Files) => JSON.parse(JSON.stringify(files).replaceAll("user.ts", `${name}.ts`));
  expect(await keys(moved(BASE), moved(RENAME), moved(CALL))).toEqual(["symbol getUser"]);
});

test("work that landed between the bases is neither child's", async () => {
  const [base, landed] = [{ "a.txt": LINES }, edited(5, "landed")];
  expect(await keys(base, edited(2, "a"), edited(2, "b", landed["a.txt"]), landed)).toEqual(["file a.txt"]);
  expect(await keys(base, edited(5, "a"), edited(9, "b", landed["a.txt"]), landed)).toEqual([]);
  const changed = { "src/user.ts": USER.replace("(id)", "(id, db)") };
  expect(await keys(BASE, changed, CALL, changed)).toEqual([]);
  expect(await keys(BASE, changed, CALL, landed)).toEqual(["symbol getUser"]);
});

test("a rename meets a new caller, whoever made which", async () => {
  const text =
    "alice changed `export function getUser(id)` to `export function loadUser(id)` in src/user.ts, and bob's new code uses getUser at src/page.ts:2.";
  expect(await overlaps(BASE, RENAME, CALL)).toEqual([{ key: "symbol getUser", text }]);
  expect((await overlaps(BASE, CALL, { "src/user.ts": null }))[0]?.text).toStartWith("bob removed `export function");
});

const CACHE = "export class Cache {\n  get(key) {}\n}\n";

test.each([
  [
    "getUser",
    "a/user.ts",
    USER,
    USER.replace("(id)", "(id, db)"),
    "b.js",
    'import * as u from "./a/user";\nu.getUser(1);',
  ],
  ["getUser", "user.ts", `import "a";\n${USER}`, `import "a";\n${USER.slice(7)}`, "b.ts", "getUser(1);"],
  ["get", "c.ts", CACHE, CACHE.replace("get", "find"), "b.ts", "const c = new Cache();\nc.get(1);"],
  [
    "load",
    "app/db.py",
    "def load(a):\n    pass\n",
    "def load(a, b):\n    pass\n",
    "b.py",
    "from app.db import load\nload(1)\n",
  ],
  ["Open", "db/a.go", "package db\nfunc Open() {}\n", "package db\n", "b.go", "package b\nfunc f() { db.Open() }\n"],
  [
    "parse",
    "src/cfg.rs",
    "pub fn parse() {}\n",
    "pub fn read() {}\n",
    "src/b.rs",
    "use crate::cfg::parse;\nfn f() { parse(); }\n",
  ],
  [
    "size",
    "Bag.java",
    "class Bag { int size() {} }",
    "class Bag { long size() {} }",
    "B.java",
    "class B { void f(Bag b) { b.size(); } }",
  ],
  ["log_it", "lib.sh", "log_it() {\n  :\n}\n", "", "b.sh", "log_it a\n"],
  ["full_name", "a.rb", "def full_name\nend\n", "def name\nend\n", "b.rb", "user.full_name\n"],
])("%s in %s", async (name, path, before, after, user, text) => {
  expect(await keys({ [path]: before }, { [path]: after }, { [user]: text })).toEqual([`symbol ${name}`]);
});

test.each<[string, Edits, Edits]>([
  ["a new body", { "src/user.ts": USER.replace("return id", "return 1") }, CALL],
  ["a new layout", { "src/user.ts": USER.replace("(id)", "(\n  id,\n)") }, CALL],
  ["an arrow", { "src/user.ts": "export const getUser = (id) => id;" }, CALL],
  ["a move", { "src/user.ts": null, "src/users.ts": USER }, CALL],
  ["an alias", { "src/user.ts": `${RENAME["src/user.ts"]}export { loadUser as getUser };` }, CALL],
  ["the same rename", RENAME, { ...RENAME, ...CALL }],
  ["comments and strings", RENAME, { "b.ts": '// getUser\nf("getUser", { getUser: 1 });' }],
  ["an own definition", RENAME, { "b.ts": USER, "c.ts": "getUser(1);" }],
  ["another module's", RENAME, { "b.ts": 'import { getUser } from "./auth.ts";\ngetUser(1);' }],
  ["another language", RENAME, { "b.py": "getUser(1)\n" }],
  ["an old use", RENAME, { "old.ts": "getUser(1);\nmore();\n" }],
  ["a common method", { "c.ts": CACHE.replace("get", "find") }, { "b.ts": "new Cache();\nmap.get(1);" }],
  ["a helper that was not exported", { "h.ts": "export {};" }, { "b.ts": "makeRow();" }],
])("no warning for %s", async (_, alice, bob) => {
  const base = { ...BASE, "c.ts": CACHE, "old.ts": "getUser(1);\n", "h.ts": "function makeRow() {}\nexport {};" };
  expect(await keys(base, alice, bob)).toEqual([]);
});

test("private files are neither read nor named, and unchanged work costs nothing", async () => {
  const { finder, trees, work } = await project({ ...BASE, "a.txt": LINES });
  const [alice, bob] = [
    await work("alice", { ...RENAME, ...edited(2, "a") }),
    await work("bob", { ...CALL, ...edited(2, "b") }),
  ];
  const further = await work("bob", { ...CALL, ...edited(2, "b"), "notes.md": "a" });
  const spies = (["read", "merge", "diff"] as const).map((method) => spyOn(trees, method));
  const calls = () => spies.map((spy) => spy.mock.calls.length);
  expect(await finder.between(alice, bob, (path) => path !== "src/page.ts")).toEqual([]);
  expect(calls()).toEqual([0, 0, 2]);
  for (let round = 0; round < 2; round++) expect(await finder.between(alice, bob)).toHaveLength(2);
  expect(calls()).toEqual([3, 1, 2]);
  expect(await finder.between(alice, further)).toHaveLength(2);
  expect(calls()).toEqual([3, 1, 3]);
});

test("many conflicts leave room for a symbol, with simulated trees too", async () => {
  const trees = new SimulatedTrees({ step: async () => {} } as any);
  const many = (text: string) => Object.fromEntries([..."abcdefg"].map((name) => [name, text]));
  const base = trees.store(BASE);
  const found = await new OverlapFinder(trees).between(
    { name: "alice", base, tree: trees.store({ ...RENAME, ...many("1") }) },
    { name: "bob", base, tree: trees.store({ ...BASE, ...CALL, ...many("2") }) },
  );
  expect(found.map(({ key }) => key)).toEqual(["file a", "file b", "file c", "symbol getUser", "file d"]);
});

test("a memo forgets failures, and the least recently used", async () => {
  const memo = new Memo<number>(2, () => 1);
  await expect(memo.get("a", () => Promise.reject(new Error("git")))).rejects.toThrow("git");
  let computed = 0;
  const seen = [];
  for (const key of "abacab") seen.push(await memo.get(key, async () => ++computed));
  expect(seen).toEqual([1, 2, 1, 3, 1, 4]);
});

test("a result that has gone unused for minutes makes way, however much room is left", async () => {
  const memo = new Memo<number>(1000, () => 1);
  let computed = 0;
  const seen = [];
  try {
    for (const [minute, key] of [..."abababcccccccab"].entries()) {
      setSystemTime(minute * 60_000 + 1);
      seen.push(await memo.get(key, async () => ++computed));
    }
  } finally {
    setSystemTime();
  }
  expect(seen.join("")).toBe("121212333333345");
});
