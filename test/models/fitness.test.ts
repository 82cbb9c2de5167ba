import { expect, test } from "bun:test";
import { systemClock } from "../../src/base/clock.ts";
import { chooseModel } from "../../src/cli/session/configure.ts";
import type { Message } from "../../src/log/messages.ts";
import { checkWindow } from "../../src/models/fitness.ts";
import { Route } from "../../src/models/route.ts";
import { connect, HELLO, httpError, inTurn } from "./harness.ts";

const ask = (route: Route, messages: Message[]) =>
  route.call(
    { model: route.name, system: "", tools: [], messages },
    { signal: new AbortController().signal, cacheKey: "one", onProgress: () => {} },
  );
const alone = { fallbacks: () => [], effort: () => undefined, restsUntil: new Map(), clock: systemClock };

test("a model without vision refuses a new image unasked, and gets a note for an old one", async () => {
  using rig = connect("groq/openai/gpt-oss-120b", () => ({ text: "Hi." }));
  const route = new Route(rig.model, alone);
  const look: Message = { role: "user", text: "Look", images: [{ mediaType: "image/png", base64: "AAAA" }] };
  await expect(ask(route, [look])).rejects.toThrow(/cannot see images, so the prompt was not sent/);
  await ask(route, [look, ...HELLO]);
  expect(rig.requests.map(({ raw }) => [raw.includes("image is left out"), raw.includes("AAAA")])).toEqual([
    [true, false],
  ]);
});

test("a window too small for the prompt is refused, unless the user gave it", () => {
  using rig = connect("compat/x", () => ({}));
  const tiny = Object.assign(rig.model, { contextTokens: 2048 });
  const warnings: string[] = [];
  expect(() => checkWindow(tiny, false, () => {})).toThrow(/2048 tokens, too few/);
  checkWindow(tiny, true, (text) => warnings.push(text));
  expect(warnings).toEqual([expect.stringContaining("little room")]);
});

test("a model that was down is tried again after five minutes", async () => {
  using first = connect("compat/first", inTurn(httpError(402, "Pay"), {}));
  using second = connect("compat/second", () => ({}));
  let nowMs = 0;
  const clock = { ...systemClock, now: () => nowMs };
  const route = new Route(first.model, { ...alone, restsUntil: new Map(), fallbacks: () => [second.model], clock });
  const answerers = [];
  for (nowMs of [0, 299_000, 301_000]) answerers.push((await ask(route, HELLO)).model);
  expect(answerers).toEqual(["compat/second", "compat/second", undefined]);
});

test("offline, a remote model is refused when it is chosen", () => {
  process.env.DIVISI_OFFLINE = "1";
  using _ = { [Symbol.dispose]: () => void delete process.env.DIVISI_OFFLINE };
  expect(() => chooseModel({ model: "groq/x" }, { GROQ_API_KEY: "key" }, {})).toThrow(/api.groq.com.*offline/);
});

test.each([
  ["groq/x", "anthropic/x"],
  ["anthropic/x", "groq/x"],
])("the DIVISI_ variables for %s do not follow --model %s", (DIVISI_MODEL, model) => {
  const env = { DIVISI_MODEL, DIVISI_API_KEY: "theirs", DIVISI_BASE_URL: "http://127.0.0.1:1" };
  const own = { ANTHROPIC_API_KEY: "own", GROQ_API_KEY: "own" };
  expect(chooseModel({ model }, { ...env, ...own }, {})).toMatchObject({ apiKey: "own", baseUrl: undefined });
});
