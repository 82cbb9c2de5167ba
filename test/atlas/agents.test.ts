import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { startEmbeddings } from "../support/embeddings.ts";
import { bash, call, requestsOf, resultsOf, solo, team, together, wait, write } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { SHOP } from "./shop.ts";

const makeWorld = worlds();
const TASK = "You are <<kid>>. Make computeTotal accept an empty list.";
const spawnKid = call("subagent_spawn", { name: "kid", task: TASK });

test("a child starts with its pack, each agent is answered from its own files, and replay needs no index", async () => {
  const world = makeWorld(SHOP);
  world.write({
    "src/cart/total.ts": SHOP["src/cart/total.ts"].replace("return total;", "return total; // uncommitted"),
  });
  const look = call("find_code", { query: "applyVoucher" });
  const server = world.model(
    team({
      lead: [
        spawnKid,
        wait(),
        together(look, call("atlas", { ask: "outline", targets: [world.path("src/money.ts")] })),
      ],
      kid: [write("src/voucher.ts", "export function applyVoucher() {}\n"), look],
    }),
  );
  await world.ok(["exec", "go"]);
  const [first, second] = requestsOf(server, "kid");
  expect(first?.messages[0]?.text).toMatch(/<code-context>.*return total; \/\/ uncommitted.*<\/code-context>/s);
  expect(first?.messages[0]?.text).toEndWith(TASK);
  expect(second?.messages[0]).toEqual(first!.messages[0]!);
  expect(resultsOf(server, "kid")[1]).toMatch(
    /^src\/voucher\.ts:1-1 {2}export function applyVoucher\(\).*not by meaning/s,
  );
  expect(resultsOf(server).slice(2)).toEqual([
    expect.stringMatching(/^Nothing in the index/),
    expect.stringContaining("export function addMoney"),
  ]);
  fs.rmSync(join(world.home, ".cache/divisi/atlas"), { recursive: true });
  await world.ok(["replay"]);
});

test("the index begins only after the first request, and builds unasked", async () => {
  const notes = Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`notes/${at}.md`, "A note."]));
  const world = makeWorld({ ...SHOP, ...notes });
  const isBegun = () => fs.existsSync(join(world.home, ".cache/divisi/atlas"));
  const begunAt: boolean[] = [];
  world.model(
    solo(async () => {
      begunAt.push(isBegun());
      await eventually(isBegun);
      return "Done.";
    }),
  );
  await world.ok(["exec", "go"]);
  expect(begunAt).toEqual([false]);
});

test("a private file is in no answer or pack, and an index that cannot be written costs a child only its pack", async () => {
  const world = makeWorld(SHOP);
  world.settings({ rules: { deny: [{ path: "src/cart/total.ts" }] } });
  const server = world.model(
    team({
      lead: [
        call("atlas", { ask: "outline", targets: ["src/cart/total.ts"] }),
        call("find_code", { query: "computeAverage" }),
        spawnKid,
        wait(),
      ],
      kid: [bash("echo ran")],
    }),
  );
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)[0]).toContain("left out as private");
  expect(JSON.stringify(server.requests.map(({ messages }) => messages))).not.toContain("prices.reduce");
  fs.rmSync(join(world.home, ".cache/divisi/atlas"), { recursive: true });
  world.write({ [join(world.home, ".cache/divisi/atlas")]: "in the way" });
  expect((await world.ok(["exec", "go"])).stderr).toContain("starts without its context pack");
  expect(resultsOf(server, "kid")).toEqual(["ran"]);
});

test("turned off, there are no tools, no pack and no index", async () => {
  const world = makeWorld(SHOP);
  world.settings({ atlas: { enabled: false } });
  const server = world.model(team({ lead: [spawnKid, wait()] }));
  await world.ok(["exec", "go"]);
  expect(server.requests.flatMap(({ tools }) => tools)).not.toContain("find_code");
  expect(requestsOf(server, "kid")[0]?.messages[0]?.text).not.toContain("<code-context>");
  expect(fs.existsSync(join(world.home, ".cache/divisi/atlas"))).toBe(false);
});

test("a report can come on stdin or begin with a dash, and an empty one is a usage error", async () => {
  const world = makeWorld(SHOP);
  const { stdout } = await world.ok(["find", "-", "--json"], { stdin: "addMoney throws\n", cwd: world.path("tools") });
  expect(JSON.parse(stdout)[0]).toMatchObject({
    path: "src/money.ts",
    start: 7,
    end: 10,
    signature: "export function addMoney(a: Money, b: Money): Money",
  });
  expect((await world.json(["find", "--backoff is ignored"]))[0].path).toBe("tools/retry.py");
  expect((await world.run(["find", " "])).code).toBe(2);
});

test("a file that comes to be ignored during a session leaves the index, and a failing endpoint is asked and reported once", async () => {
  const endpoint = startEmbeddings();
  endpoint.intercept = () => new Response("", { status: 401 });
  const world = makeWorld(SHOP);
  world.write({ "dump/customers.txt": "swordfish one\n" });
  world.settings({ atlas: { embeddings: { url: endpoint.url, model: "m" } } });
  const look = call("find_code", { query: "swordfish" });
  const server = world.model(solo(look, bash("echo dump/ > .gitignore"), look));
  const { stderr } = await world.ok(["exec", "go"]).finally(endpoint.stop);
  expect(resultsOf(server).map((text) => text.includes("dump/customers.txt"))).toEqual([true, false, false]);
  expect([endpoint.requests.length, stderr.match(/Ranking without vectors/g)?.length]).toEqual([1, 1]);
});

test("embedding in the background stops when a rule is added", async () => {
  const endpoint = startEmbeddings();
  const filler = Object.fromEntries(
    Array.from({ length: 60 }, (_, n) => [
      `lib/m${n}.py`,
      `def step_${n}():\n    return "a fairly ordinary step, number ${n}"\n`,
    ]),
  );
  const world = makeWorld({ ...filler, "hr/pay.txt": "swordfish earns more than anybody else does, by a long way\n" });
  const atlas = { embeddings: { url: endpoint.url, model: "m" } };
  world.settings({ atlas });
  // The question takes one request, and its likeliest chunks two.
  endpoint.intercept = () =>
    void (endpoint.requests.length === 4 && world.settings({ atlas, rules: { deny: [{ path: "hr/" }] } }));
  const idle = async () => {
    await eventually(() => endpoint.requests.length >= 4);
    return bash("sleep 1");
  };
  world.model(solo(call("find_code", { query: "ordinary step" }), idle));
  await world.ok(["exec", "go"]).finally(endpoint.stop);
  expect(endpoint.texts.join()).not.toContain("swordfish");
});
