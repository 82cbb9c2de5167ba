import { expect, test } from "bun:test";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../src/base/hash.ts";
import { listLocalModels } from "../../src/models/local/discover.ts";
import { eventually } from "../support/world.ts";
import { gguf, rigs } from "./support.ts";

const { rig, serve, open } = rigs();
const NAME = "local/acme/Tiny-GGUF";

/** A hub that redirects to a second host for the bytes, as the real one does. */
function withHub(paths = ["tiny-Q8_0.gguf", "tiny-Q4_K_M.gguf", "mmproj-tiny-Q4_K_M.gguf"]) {
  const made = rig();
  const bytes = gguf();
  const seen = { hub: [] as (string | null)[], store: [] as (string | null)[], ranges: [] as (string | null)[] };
  const behaviour = { send: (rest: Buffer): BodyInit => new Uint8Array(rest), knowsRanges: true, location: "" };
  const store = serve(({ headers }) => {
    seen.store.push(headers.get("authorization"));
    seen.ranges.push(headers.get("range"));
    const from = behaviour.knowsRanges ? Number(/\d+/.exec(headers.get("range") ?? "0")?.[0]) : 0;
    return new Response(behaviour.send(bytes.subarray(from)), { status: from ? 206 : 200 });
  });
  made.world.env.HF_ENDPOINT = serve(({ headers }, path) => {
    seen.hub.push(headers.get("authorization"));
    const lfs = { oid: digest(bytes, 64), size: bytes.length };
    if (path === "/api/models/acme/Tiny-GGUF/tree/main")
      return Response.json(paths.map((each) => ({ path: each, lfs })));
    return path.startsWith("/acme/Tiny-GGUF/resolve/main/")
      ? Response.redirect(behaviour.location || store)
      : new Response("", { status: 401 });
  });
  const target = join(made.world.home, ".cache/divisi/gguf/acme/Tiny-GGUF/tiny-Q4_K_M.gguf");
  const reports: string[] = [];
  const prepare = (name = NAME) => open(made.world, name).prepare((text) => reports.push(text));
  return { ...made, bytes, seen, behaviour, target, reports, prepare };
}

test("a repository's usual quantisation is downloaded once, listed, and then works offline", async () => {
  const { world, seen, target, reports, prepare, starts } = withHub();
  world.env.HF_TOKEN = "made-up";
  await Promise.all([prepare(), prepare()]);
  expect(starts().map(({ args }) => args[1])).toEqual([target]);
  expect(reports.join("\n")).toContain("Downloading tiny-Q4_K_M.gguf: 100% of 64.");
  expect([new Set(seen.hub), seen.store]).toEqual([new Set(["Bearer made-up"]), [null]]);
  expect(await listLocalModels(world.env)).toEqual([{ name: `${NAME}:Q4_K_M` }]);
  seen.hub.length = 0;
  await world.ok(["exec", "--model", NAME, "Hi"], { env: { DIVISI_OFFLINE: "1" } });
  expect(seen.hub).toEqual([]);
});

test("a download that was killed is not loaded or listed, and goes on where it stopped", async () => {
  const { world, seen, behaviour, target, prepare, starts } = withHub();
  const { send } = behaviour;
  behaviour.send = (rest) => new ReadableStream({ start: (stream) => stream.enqueue(rest.subarray(0, 5000)) });
  const { child, done } = world.start(["exec", "--model", NAME, "Hi"]);
  await eventually(() => statSync(`${target}.part`, { throwIfNoEntry: false })?.size === 5000);
  child.kill("SIGKILL");
  await done;
  expect([existsSync(target), starts(), await listLocalModels(world.env)]).toEqual([false, [], []]);
  behaviour.send = send;
  await prepare();
  expect(seen.ranges).toEqual([null, "bytes=5000-"]);
});

test("a connection that keeps ending early is resumed each time", async () => {
  const { seen, behaviour, prepare } = withHub();
  behaviour.send = (rest) => new Uint8Array(rest.subarray(0, 10_000));
  await prepare();
  expect(seen.ranges).toHaveLength(7);
});

test.each([true, false])("a stale part is replaced (ranges: %p)", async (knowsRanges) => {
  const { world, bytes, behaviour, target, prepare } = withHub();
  behaviour.knowsRanges = knowsRanges;
  world.write({ [`${target}.part`]: "of an earlier upload" });
  await prepare();
  expect(await Bun.file(target).bytes()).toEqual(new Uint8Array(bytes));
});

test("wrong bytes are discarded", async () => {
  const { behaviour, target, prepare, starts } = withHub();
  behaviour.send = () => new Uint8Array(gguf());
  await expect(prepare()).rejects.toThrow("does not have the checksum");
  expect([existsSync(target), existsSync(`${target}.part`), starts()]).toEqual([false, false, []]);
});

test("a tag chooses a model, with all its parts", async () => {
  const { seen, prepare, starts } = withHub([
    "a-Q4_0.gguf",
    "Q6_K/a-Q6_K-00001-of-00002.gguf",
    "Q6_K/a-Q6_K-00002-of-00002.gguf",
  ]);
  await prepare(`${NAME}:q6_k`);
  expect(seen.store).toHaveLength(2);
  expect(starts()[0].args[1]).toEndWith("Q6_K/a-Q6_K-00001-of-00002.gguf");
});

test("a wrong name, a wrong tag and a repository without GGUF each say what to do", async () => {
  const { prepare } = withHub();
  await expect(prepare("local/acme/Other")).rejects.toThrow("Check the name. A gated or private model needs HF_TOKEN");
  await expect(prepare(`${NAME}:Q9`)).rejects.toThrow("with one of Q4_K_M, Q8_0");
  await expect(withHub(["model.safetensors", "../outside.gguf"]).prepare()).rejects.toThrow("has no GGUF model");
});

test("a mirror without https cannot redirect to a file on this disk", async () => {
  const { world, bytes, behaviour, prepare, target } = withHub();
  await Bun.write(join(world.home, "own.gguf"), bytes);
  behaviour.location = `file://${world.home}/own.gguf`;
  await expect(prepare()).rejects.toThrow("an address without https");
  expect(existsSync(target)).toBe(false);
});
