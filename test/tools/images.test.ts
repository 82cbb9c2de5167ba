import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Message } from "../../src/log/messages.ts";
import { toPrompt } from "../../src/models/prompt.ts";
import { answered, connect, HELLO, MODELS } from "../models/harness.ts";
import { askerOf, call, resultsOf, solo, together } from "../support/script.ts";
import { worlds } from "../support/world.ts";
import { workspaces } from "./files/workspace.ts";

const workspace = workspaces();
const makeWorld = worlds();

/** Seeded noise, which does not compress. */
function noise(width: number, height: number): Bun.Image {
  const bitmap = Buffer.alloc(54 + width * height * 4);
  for (let at = 54; at < bitmap.length; at += 4) bitmap.writeUInt32LE(Bun.hash.crc32(`${at * at}`), at);
  bitmap.write("BM");
  const header = { 2: bitmap.length, 10: 54, 14: 40, 18: width, 22: height, 26: 0x20_0001 };
  for (const [at, value] of Object.entries(header)) bitmap.writeUInt32LE(value, Number(at));
  return new Bun.Image(bitmap);
}

const SMALL = await noise(4, 2).png().buffer();
const IMAGE = { mediaType: "image/png", base64: SMALL.toString("base64") };

test.each([
  ["a WebP image of 4x2 pixels.", () => noise(4, 2).webp(), { format: "png", width: 4, height: 2 }],
  ["a JPEG image of 20x3136 pixels, shown at 10x1568.", () => noise(20, 3136).jpeg(), { format: "jpeg", height: 1568 }],
  ["a PNG image of 700x700 pixels.", () => noise(700, 700).png(), { format: "jpeg", width: 700 }],
])("read_file fits %s", async (description, make, metadata) => {
  const { text, images: [image] = [] } = await workspace({ a: await make().buffer() }).run("read_file", { path: "a" });
  const bytes = Buffer.from(image?.base64 ?? "", "base64");
  expect([text, image?.mediaType]).toEqual([`a is ${description}`, `image/${metadata.format}`]);
  expect(await new Bun.Image(bytes).metadata()).toMatchObject(metadata);
  expect(bytes.length).toBeLessThanOrEqual(750 * 1024);
});

test.each([
  ["is damaged", SMALL.subarray(0, 45), {}],
  ["takes no images", SMALL, { seesImages: false }],
  ["no room for another", SMALL, { isFullOfImages: true }],
])("no image is sent where the result says: %s", async (why, bytes, more) => {
  const space = workspace({ a: bytes });
  Object.assign(space.context, more);
  const { text, images } = await space.run("read_file", { path: "a" });
  expect([text, images]).toEqual([expect.stringContaining(why), undefined]);
});

test.each(MODELS)(
  "%s gets a tool's image as an image, after every result, and later requests extend that one",
  async (name) => {
    using server = connect(name, () => together(call("read_file", { path: "a" }), call("read_file", { path: "b" })));
    const seen = answered(HELLO, name, await server.call()).map((message, index) =>
      index === 2 ? { ...message, images: [IMAGE] } : message,
    );
    await server.call(answered(seen, name, await server.call(seen)));
    const [second = "", third] = server.requests
      .slice(1)
      .map(({ body }) => JSON.stringify(body.messages ?? body.input ?? body.contents));
    const data = RegExp.escape(IMAGE.base64);
    expect(second).toMatch(new RegExp(`result 0.*result 1.*("data":"|url":"data:image/png;base64,)${data}"`));
    expect(third).toStartWith(second.slice(0, -1));
  },
);

test("images can be left out for a model without vision", () => {
  const messages: Message[] = [
    { role: "user", text: "Look", images: [IMAGE] },
    { role: "assistant", model: "m", parts: [{ type: "call", id: "1", name: "read_file", input: "{}" }] },
    { role: "tool", call: "1", name: "read_file", text: "a", failed: false, images: [IMAGE] },
  ];
  const blind = JSON.stringify(toPrompt(messages, "m", true));
  expect([blind.includes(IMAGE.base64), blind.match(/image is left out/g)?.length]).toEqual([false, 2]);
});

test("an image that was read is still there after a resume, and the session replays", async () => {
  const world = makeWorld({ "shot.png": SMALL });
  const server = world.model(solo(call("read_file", { path: "shot.png" })));
  await world.ok(["exec", "go"]);
  await world.ok(["exec", "--continue", "again"]);
  await world.ok(["replay"]);
  expect(resultsOf(server)).toEqual(["shot.png is a PNG image of 4x2 pixels."]);
  expect(server.requests.map(({ raw }) => raw.includes("data:image/png"))).toEqual([false, true, true]);
});

test("a huge line, a binary and a web page named .png leave the next request small, and free of images", async () => {
  const files = { "a.min.js": "x".repeat(2_000_000), "b.bin": "x\0".repeat(500_000), "c.png": "<html>x</html>" };
  const world = makeWorld(files);
  const reads = Object.keys(files).map((path) => call("read_file", { path }));
  const server = world.model(solo(together(...reads, call("search", { pattern: "x" })), "Read."));
  expect((await world.ok(["exec", "go"])).stdout).toBe("Read.\n");
  expect(resultsOf(server)).toEqual(
    ["clipped", "a binary file", "<html>", "clipped"].map((text) => expect.stringContaining(text)),
  );
  expect(server.requests[1]?.raw).not.toContain("image_url");
  expect(server.requests[1]?.raw.length).toBeLessThan(30_000);
});

test("after 200 compactions a screenshot is stored once, a resume loads little, and the list reads no log", async () => {
  const world = makeWorld({ "shot.png": await noise(32, 32).png().buffer() });
  world.settings({ maxSteps: 5000 });
  let [summaries, step] = [0, 0];
  const server = world.model((request) => {
    if (askerOf(request) === "summary") return { text: `Notes ${++summaries}` };
    const look = call("read_file", { path: "shot.png", limit: ++step });
    return summaries < 200 ? { ...look, text: "thought ".repeat(1200) } : { text: "Done." };
  });
  await world.ok(["exec", "go"], { env: { DIVISI_CONTEXT_WINDOW: "8000" } });

  const [{ id, path }] = await world.json(["sessions"]);
  const unpacked = (file: string) => Bun.zstdDecompressSync(fs.readFileSync(file)).toString();
  // The model wrote over 2 MB, and a resume loads the checkpoint.
  expect(unpacked(join(world.home, ".cache/divisi/checkpoints", id)).length).toBeLessThan(100_000);
  const image = /base64,([^"]+)/.exec(server.requests.at(-1)?.raw ?? "")?.[1] ?? "no image was sent";
  const blobs = [...new Bun.Glob("blobs/*").scanSync({ cwd: dirname(path), absolute: true })].map(unpacked);
  expect([world.read(path), ...blobs].join().split(image)).toHaveLength(2);
  world.write({ [path]: "not a log" });
  expect(await world.json(["sessions"])).toMatchObject([{ title: "go", turns: 1 }]);
});
