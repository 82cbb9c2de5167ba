import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { AtlasService } from "../../src/atlas/service.ts";
import { type Node, partition } from "../../src/atlas/structure/clusters.ts";
import { Git } from "../../src/workspace/git.ts";
import { World } from "../support/world.ts";
import { SHOP } from "./shop.ts";

let world: World;
let service: AtlasService;
const asking = (waitMs = Infinity) => ({
  tree: world.git("rev-parse", "HEAD^{tree}"),
  privacy: { id: "", isPrivate: () => false },
  waitMs,
});
const serviceIn = (folder: string) =>
  new AtlasService({
    folder: join(world.home, folder),
    git: new Git(world.repo, { PATH: world.env.PATH!, GIT_DIR: world.path(".git") }),
    repository: new Git(world.repo, world.env),
    openEmbedder: async () => "None.",
    mask: (text) => text,
  });
const ask = (ask: any, targets: string[], more: object = {}) =>
  service.answer(asking(), { ask, targets, charsMax: 12_000, ...more });

beforeAll(() => {
  world = new World(SHOP);
  service = serviceIn("index");
});
afterAll(() => service.close().then(() => world.destroy()));

test.each([
  ["compute_total", "src/cart/total.ts", "computeTotal"],
  ["where do we retry with a back-off", "tools/retry.py", "retry_with_backoff"],
  ["Letter.render is wrong", "src/mail/letter.ts", "Letter.render"],
  ['It fails with "cannot add amounts of different currencies" at the till', "src/money.ts", "addMoney"],
  [
    'Crash\nTraceback:\n  File "/usr/lib/python3/runpy.py", line 8, in run\n  File "C:\\shop\\tools\\retry.py", line 99, in give_up\nSystemExit',
    "tools/retry.py",
    "give_up",
  ],
  [
    "Crash\nTypeError\n    at x (/srv/app/src/cart/total.ts:9:3)\n    at y (/srv/app/src/checkout.ts:4:1)",
    "src/cart/total.ts",
    "computeAverage",
  ],
  ["tests for summing prices", "test/total.test.ts", "sums the prices"],
])("%j finds %s %s", async (query, path, name) => {
  const { hits } = await service.find(asking(), query, 5);
  expect(hits[0]).toMatchObject({ path, name, signature: expect.any(String) });
  expect(new Set(hits.map((hit) => hit.path)).size).toBe(hits.length);
});

test("any query is only text", async () => {
  const pieces = fc.constantFrom(
    "money",
    '"',
    "'",
    " OR ",
    "NEAR(",
    "*",
    "body:",
    "^",
    "-",
    "\0",
    "\ud800",
    "%",
    ";DROP TABLE blobs",
    "\n",
    ".",
    "::",
    "$",
    "{",
    "constructor",
    "__proto__",
    "a.ts:1",
    "\\",
  );
  await fc.assert(
    fc.asyncProperty(fc.array(pieces, { maxLength: 12 }), async (all) =>
      Array.isArray((await service.find(asking(), all.join(""), 5)).hits),
    ),
    { seed: 6, numRuns: 150 },
  );
  expect((await service.find(asking(), `addMoney ${"a.b/".repeat(500_000)}`, 1)).hits[0]?.path).toBe("src/money.ts");
});

test("an unfinished index answers, and says so", async () => {
  const fresh = serviceIn("fresh");
  expect((await fresh.find(asking(0), "addMoney", 5)).gap).toBe(
    "The index is still being built: this covers 0 of 9 files.",
  );
  expect((await fresh.find(asking(), "addMoney", 5)).gap).toBeUndefined();
  await fresh.close();
});

test("an outline nests, and a symbol's uses leave out comments and put the likeliest first", async () => {
  expect((await ask("outline", ["basket.ts"])).text).toMatch(
    /^src\/cart\/basket\.ts \(10 lines\)\n {2}3-10 {2}export class Basket\n.* {4}6-9 {2}render\(\): string/s,
  );
  const [{ definitions, uses }] = (await ask("symbol", ["computeTotal"])).data() as any[];
  expect(definitions).toMatchObject([{ path: "src/cart/total.ts", start: 3, end: 6 }]);
  expect(uses.map(({ path, line }: any) => `${path}:${line}`)).toEqual([
    "src/cart/basket.ts:1",
    "src/cart/basket.ts:8",
    "test/total.test.ts:1",
    "test/total.test.ts:4",
  ]);
  expect((await ask("symbol", ["Basket::render"])).text).toMatch(
    /basket\.ts:6-9.*src\/checkout\.ts\n {2}4 in checkOut: return basket\.render\(\);/s,
  );
  await expect(ask("symbol", ["computeTotl"])).rejects.toThrow("no file or symbol named computeTotl");
});

test("impact follows imports to the tests", async () => {
  expect((await ask("impact", ["src/cart/total.ts"])).data()).toEqual({
    direct: ["src/cart/basket.ts"],
    indirect: ["src/checkout.ts"],
    tests: ["test/total.test.ts", "test/checkout.test.ts"],
    closeTests: 1,
  });
  expect((await ask("impact", ["tools/"])).text).toContain("No import or name");
});

test("a split has every line once, comments and docs too, with what is imported first", async () => {
  const { clusters } = (await ask("split", ["computeTotal"], { parts: 2 })).data() as any;
  const lines = clusters.flatMap(({ files }: any) =>
    files.flatMap(({ path, lines }: any) => lines.map((line: number) => `${path}:${line}`)),
  );
  expect(lines.sort()).toEqual(
    world
      .git("grep", "-n", "computeTotal")
      .split("\n")
      .map((line) => line.split(":").slice(0, 2).join(":")),
  );
  expect(clusters[0].files.map(({ path }: any) => path)).toEqual(
    expect.arrayContaining(["src/cart/total.ts", "test/total.test.ts"]),
  );
  expect(clusters[1].after).toEqual([1]);
  expect((await ask("split", ["src/cart"], { pattern: "\\bcents\\b" })).text).toMatch(
    /^2 lines in 2 files.*basket\.ts:8\n.*total\.ts:10$/s,
  );
  await expect(ask("split", [], { pattern: "(" })).rejects.toThrow("not a regular expression");
});

test("clusters are balanced, and follow the communities that there are", () => {
  const shapes = fc.tuple(
    fc.integer({ min: 2, max: 6 }),
    fc.integer({ min: 5, max: 20 }),
    fc.infiniteStream(fc.noBias(fc.nat())),
  );
  fc.assert(
    fc.property(shapes, ([count, size, numbers]) => {
      const nodes = Array.from({ length: count * size }, (): Node => ({ weight: 1, edges: new Map() }));
      const below = (limit: number) => numbers.next().value % limit;
      const join = (a: number, b: number) => a !== b && nodes[a]!.edges.set(b, 1) && nodes[b]!.edges.set(a, 1);
      // Node n belongs to the community n % count, and one edge in ten leads anywhere.
      for (const node of nodes.keys())
        for (let edge = 0; edge < 4; edge++)
          join(node, below(10) === 0 ? below(nodes.length) : (node % count) + count * below(size));
      const parts = partition(nodes, count);
      const loads = Array.from({ length: count }, (_, part) => parts.filter((each) => each === part).length);
      const edges = nodes.flatMap(({ edges }, from) => [...edges.keys()].map((to) => parts[from] !== parts[to]));
      expect(Math.max(...loads)).toBeLessThanOrEqual(size * 1.2);
      expect(Math.min(...loads)).toBeGreaterThanOrEqual(Math.floor(size * 0.7));
      expect(edges.filter(Boolean).length / edges.length).toBeLessThan(0.45);
    }),
    { seed: 6, numRuns: 60 },
  );
});

test("a pack has the named code, its types, callers, a likeness and tests; it and a map keep to any budget", async () => {
  expect((await ask("pack", ["Make computeTotal accept an empty list."])).text).toMatch(
    /total\.ts:3-6 computeTotal\nexport function.*Basket\.render.*total\.test\.ts.*## Types.*interface Money.*## Callers.*checkOut.*## A similar.*addMoney.*<\/code-context>$/s,
  );
  expect((await ask("pack", ["zebra"])).text).toBe("");
  expect((await ask("map", [])).text).toMatch(/^9 files.*\nsrc\/money\.ts\n/);
  expect((await ask("map", ["retry"])).text.split("\n")[1]).toBe("tools/retry.py");
  for (const charsMax of [300, 500, 800, 1200])
    for (const question of ["pack", "map"])
      expect((await ask(question, ["computeTotal money"], { charsMax })).text.length).toBeLessThanOrEqual(charsMax);
});

test("an owner or a module tells namesakes apart, and a language that is not parsed still counts", async () => {
  const other = new World({
    "a/glob.rs":
      "pub struct Glob;\nimpl Glob {\n    pub fn new() -> Glob { Box::new(1); Glob }\n    fn again() { Self::new(); }\n}\n",
    "a/set.rs":
      "struct Set;\nimpl Set {\n    fn new() { Self::new();\n Vec::new();\n Glob::new(); }\n}\n// new things\n",
    "redis/redis.go": "package redis\nfunc New() {}\n",
    "cache/cache.go": "package cache\nfunc New() {\n redis.New()\n errors.New()\n}\n",
    "api.js": "export default isReady && function fetchUser() {};\n",
    "User.vue": "<script>\nfetchUser();\n</script>\n",
    "bill.rb": "def total_due\nend\n",
  });
  const linesOf = async (target: string) =>
    (await other.json(["atlas", "split", target])).clusters.flatMap(({ files }: any) =>
      files.map(({ path, lines }: any) => `${path}:${lines}`),
    );
  try {
    expect(await linesOf("Glob::new")).toEqual(["a/glob.rs:3,4", "a/set.rs:5"]);
    expect(await linesOf("redis.New")).toEqual(["cache/cache.go:3", "redis/redis.go:2"]);
    expect(await linesOf("total_due")).toEqual(["bill.rb:1"]);
    expect((await other.ok(["atlas", "symbol", "fetchUser", "nonesuch"])).stdout).toMatch(
      /api\.js:1-1.*User\.vue\n {2}2: fetchUser.*no file or symbol named nonesuch/s,
    );
    expect((await other.json(["atlas", "impact", "api.js"])).direct).toEqual(["User.vue"]);
    expect((await other.ok(["atlas", "pack", "Round total_due"])).stdout).toContain("def total_due");
  } finally {
    await other.destroy();
  }
});
