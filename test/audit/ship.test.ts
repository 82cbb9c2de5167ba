import { afterEach, beforeEach, expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { Collector } from "../../src/audit/collector.ts";
import { backoffMs } from "../../src/audit/shipper.ts";
import { BATCH_RECORDS_MAX, Spool } from "../../src/audit/spool.ts";
import { eventually } from "../support/world.ts";
import { Receiver, receivedIn } from "./receiver.ts";
import { entry, type Home, homes, NEVER, upTo } from "./support.ts";

const makeHome = homes();
const HEADERS = { authorization: `Bearer \${TOKEN}` };
let receiver: Receiver;
let home: Home;

beforeEach(() => {
  receiver = new Receiver();
  home = makeHome();
});
afterEach(() => receiver.stop());

const required = () => ({ collector: receiver.url, requireCollector: true });
const spool = () => new Spool(home.folder, new URL(`${receiver.url}/v1/logs`));

test("a record is shipped unasked, with all that is needed to check it", async () => {
  const trail = home.open({ collector: receiver.url, headers: HEADERS }, { TOKEN: "t0ken" });
  await trail.record(entry({ decision: "deny", grant: "triage", detail: { bytes: 2 } }));
  await eventually(() => receiver.accepted.length > 0);
  const [{ time, detail: _, ...members }] = home.records();
  expect(receiver.accepted).toEqual([{ body: home.lines()[0]!, attributes: { ...members, "detail.bytes": 2 } }]);
  const { headers, json } = receiver.requests[0]!;
  expect([headers.get("authorization"), headers.get("content-type")]).toEqual(["Bearer t0ken", "application/json"]);
  expect(json.resourceLogs[0].scopeLogs[0].logRecords[0]).toMatchObject({
    timeUnixNano: `${Date.parse(time)}000000`,
    severityNumber: 13,
  });
});

test.each([
  ["", "/v1/logs"],
  ["/", "/v1/logs"],
  ["/v1/logs", "/v1/logs"],
  ["/otlp/?tenant=a", "/otlp/v1/logs?tenant=a"],
])("the address ending %p is sent to %p", async (given, path) => {
  await home.fill(1);
  await home.open({ collector: receiver.url + given }).close();
  expect(receiver.requests.map(({ url }) => url)).toEqual([receiver.url + path]);
});

test("a new collector gets the whole history in bounded batches", async () => {
  await home.fill(300);
  home.tear();
  await home.fill(300);
  const trail = home.open(required());
  await trail.record(entry());
  expect(await trail.blockage(NEVER)).toBeUndefined();
  await home.open(required()).close();
  expect(new Set(receiver.seqs)).toEqual(new Set(upTo(601)));
  expect(Math.max(...receiver.requests.map(({ json }) => receivedIn(json).length))).toBe(BATCH_RECORDS_MAX);
  expect([...spool().pending()]).toEqual([]);
  expect(new Spool(home.folder, new URL(`${receiver.url}/other/v1/logs`)).nextBatch()[0]?.mark.seq).toBe(1);
});

test("an outage is warned of once, and made up for unasked", async () => {
  receiver.answer = () => new Response("", { status: 503 });
  await home.open({ collector: receiver.url }).record(entry());
  await eventually(() => receiver.requests.length >= 3);
  receiver.answer = () => undefined;
  await eventually(() => receiver.accepted.length > 0);
  expect(home.warnings).toEqual([expect.stringMatching(/HTTP 503.*Records are kept/)]);
});

test("the back-off grows, has a ceiling, and honours Retry-After", async () => {
  const collector = new Collector({ collector: receiver.url }, {}, "1");
  const waitAfter = async (failures: number, retryAfter: string): Promise<number> => {
    receiver.answer = () => new Response("", { status: 429, headers: { "retry-after": retryAfter } });
    return backoffMs(failures, await collector.send([], NEVER).catch((error) => error));
  };
  expect(await waitAfter(1, "soon")).toBeWithin(125, 251);
  expect(await waitAfter(2000, "")).toBeWithin(15_000, 30_001);
  expect(await waitAfter(1, "40")).toBe(40_000);
  expect(await waitAfter(1, "Fri, 01 Jan 2100 00:00:00 GMT")).toBe(300_000);
});

test("what a killed process left is shipped by the next", async () => {
  receiver.answer = () => new Promise(() => {});
  const writer = home.spawnWriter("dead", 1e9, { collector: receiver.url });
  await eventually(() => receiver.requests.length > 0);
  writer.kill("SIGKILL");
  await writer.exited;
  receiver.answer = () => undefined;
  await home.open({ collector: receiver.url }).record(entry());
  await eventually(() => receiver.accepted.length >= home.allLines().length);
  expect(receiver.accepted.map(({ body }) => body)).toEqual(home.allLines());
});

test("calls are blocked while a required collector is down, and no longer", async () => {
  const [trail, lenient] = [home.open(required()), home.open({ collector: receiver.url })];
  receiver.stop();
  await Promise.all([trail.record(entry(), { durable: true }), lenient.record(entry())]);
  expect(await trail.blockage(NEVER)).toMatch(/requireCollector.*cannot be reached/);
  expect(await lenient.blockage(NEVER)).toBeUndefined();
  receiver.restart();
  void trail.record(entry());
  expect(await trail.blockage(NEVER)).toBeUndefined();
  expect(receiver.seqs).toContain(3);
});

test("a collector that never answers holds up neither a call nor the end for ever", async () => {
  receiver.answer = () => new Promise(() => {});
  const trail = home.open(required());
  await trail.record(entry());
  expect(await trail.blockage(AbortSignal.abort())).toBeString();
  const [blockage] = await Promise.all([trail.blockage(NEVER), trail.close()]);
  expect(blockage).toContain("did not answer in time");
  expect([...spool().pending()]).toHaveLength(1);
});

test("a stopped process that holds the shipping lock blocks nobody", async () => {
  const trail = home.open(required());
  await trail.record(entry());
  const lock = spool().tryLock();
  expect(lock).toBeDefined();
  expect(await trail.blockage(NEVER)).toBeUndefined();
  lock?.release();
});

test.each<[string, () => Response, string]>([
  ["a login page", () => new Response("<html>"), "not OTLP"],
  ["a redirect", () => Response.redirect(`${receiver.url}/elsewhere`, 307), "Redirects are not followed"],
  ["a bad key", () => Response.json({ message: "bad t0ken\x1b[2J" }, { status: 401 }), "HTTP 401: bad ***\\x1b[2J"],
  ["a refusal of everything", () => new Response("", { status: 400 }), "refuses every record"],
])("%s is no receipt", async (_, answer, reason) => {
  receiver.answer = answer;
  await home.fill(3);
  const trail = home.open({ ...required(), headers: HEADERS }, { TOKEN: "t0ken" });
  await trail.record(entry());
  expect(await trail.blockage(NEVER)).toContain(reason);
  expect(new Set(receiver.requests.map(({ url }) => url))).toEqual(new Set([`${receiver.url}/v1/logs`]));
  receiver.answer = () => undefined;
  expect(await trail.blockage(NEVER)).toBeUndefined();
  expect(new Set(receiver.seqs)).toEqual(new Set(upTo(4)));
});

test.each<[string, () => Response]>([
  ["400", () => new Response("", { status: 400 })],
  ["413", () => new Response("", { status: 413 })],
  ["partial success", () => Response.json({ partialSuccess: { rejectedLogRecords: "1" } })],
])("a record refused with %s gives way to a stand-in, and is reported", async (_, refusal) => {
  receiver.answer = (batch) => (batch.some(({ body }) => body.includes("poison")) ? refusal() : undefined);
  const trail = home.open(required());
  for (const seq of upTo(7)) await trail.record(entry({ subject: seq === 3 ? "poison" : "git" }));
  expect(await trail.blockage(NEVER)).toContain("refused record 3");
  expect(new Set(receiver.seqs)).toEqual(new Set(upTo(7)));
  const { hash, prev } = home.records()[2];
  expect(receiver.accepted.find(({ attributes }) => attributes.refused)?.attributes).toMatchObject({
    seq: 3,
    hash,
    prev,
  });
  expect(home.warnings).toEqual([expect.stringContaining("refused record 3")]);
  const later = home.open(required());
  await later.record(entry());
  expect(await later.blockage(NEVER)).toBeUndefined();
});

test.each([0, 1])("a record removed before it was shipped blocks calls (line %d)", async (index) => {
  const trail = home.open(required());
  await Promise.all([trail.record(entry()), trail.record(entry())]);
  home.setLines(home.lines().with(index, home.lines()[index]!.replace(/./g, "x")));
  expect(await trail.blockage(NEVER)).toContain("divisi audit verify");
});

test("a damaged cursor costs duplicates, never records", async () => {
  await home.fill(2);
  await home.open(required()).close();
  const cursor = fs.readdirSync(home.folder).find((name) => /^shipped-\w+$/.test(name));
  fs.writeFileSync(join(home.folder, cursor!), "{}");
  await home.fill(1);
  await home.open(required()).close();
  expect(receiver.seqs).toEqual([1, 2, 1, 2, 3]);
});

test.each([
  [{}, "needs the environment variable TOKEN"],
  [{ TOKEN: "t0ken\nx" }, "is not a valid HTTP header"],
])("a header that cannot be made stops shipping, but not recording", async (env, reason) => {
  const trail = home.open({ ...required(), headers: HEADERS }, env);
  await trail.record(entry());
  const blockage = await trail.blockage(NEVER);
  await trail.close();
  expect(home.warnings).toEqual([expect.stringContaining(reason)]);
  expect(blockage).toContain(reason);
  expect(`${blockage}${home.warnings}`).not.toContain("t0ken");
  expect(receiver.requests).toEqual([]);
});

test("the proxy is used unless NO_PROXY names the collector", async () => {
  const proxy = new Receiver();
  try {
    await home.fill(1);
    await home.open(required(), { HTTP_PROXY: proxy.url }).close();
    await home.fill(1);
    await home.open(required(), { HTTP_PROXY: proxy.url, NO_PROXY: "127.0.0.1" }).close();
    expect([proxy.seqs, receiver.seqs]).toEqual([[1], [2]]);
  } finally {
    proxy.stop();
  }
});
