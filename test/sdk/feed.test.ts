/** What a real host cannot be made to do on cue: push a flood while a page is being read, or refuse the page. */
import { expect, test } from "bun:test";
import { Feed } from "../../src/protocol/feed.ts";
import { eventually } from "../support/world.ts";

const LOG: any[] = Array.from({ length: 3000 }, (_, index) => ({
  method: "item/completed",
  params: { viewCursor: String(index).padStart(4, "0"), sourceRange: {} },
}));
const GAP: any = { method: "view/gap", params: { after: "0000", next: "0450" } };

function feedOver(query: (method: string, params: any) => Promise<unknown>) {
  const got: any[] = [];
  const keep = (each: unknown) => void got.push(each);
  return { got, feed: new Feed({ connection: { query } as any, sessionId: "s" }, { deliver: keep, fail: keep }) };
}

test("a flood during a gap is paged too, and every event comes once and in order", async () => {
  const paged: unknown[] = [];
  const { got, feed } = feedOver(async (_, { cursor, limit }) => {
    const events = LOG.filter(({ params }) => params.viewCursor > cursor).slice(0, limit);
    paged.push(...events);
    return { events, nextCursor: events.length === limit ? events.at(-1).params.viewCursor : null };
  });
  for (const each of [LOG[0], GAP, ...LOG.slice(450)]) feed.push(each);
  await eventually(() => got.includes(LOG.at(-1)));
  expect(got.filter(({ method }) => method !== "view/gap")).toEqual(LOG);
  expect(paged.length).toBeGreaterThan(2000);
});

test("a gap that cannot be filled is a failure, and what follows it still comes", async () => {
  const refusal = new Error("no page");
  const { got, feed } = feedOver(() => Promise.reject(refusal));
  for (const each of [GAP, LOG[450]]) feed.push(each);
  await eventually(() => got.length === 3);
  expect(got).toEqual([GAP, refusal, LOG[450]]);
});
