import { afterAll, afterEach, expect } from "bun:test";
import type { Browser, Page } from "playwright-core";
import { eventStream } from "../support/model-server.ts";
import type { Step } from "../support/script.ts";
import { chatChunk } from "../support/wire/chat.ts";
import type { World } from "../support/world.ts";
import { launch, type SIZES, type Visitor, visit } from "./browser.ts";

/** Call at the top of a test file. After each test its visitors leave, and must have met no fault. */
export function visitors(): (url: string, name: string, size?: keyof typeof SIZES) => Promise<Page> {
  let browser: Promise<Browser> | undefined;
  const present: Visitor[] = [];
  afterEach(async () => {
    const leaving = present.splice(0);
    await Promise.all(leaving.map(({ page }) => page.context().close()));
    expect(leaving.flatMap(({ faults }) => faults)).toEqual([]);
  });
  afterAll(async () => (await browser)?.close());
  return async (url, name, size) => {
    browser ??= launch();
    const visitor = await visit(await browser, url, name, size);
    present.push(visitor);
    return visitor.page;
  };
}

/** Starts a task in the background host, and shares it. */
export async function shared(
  world: World,
  ...args: string[]
): Promise<{ id: string; ownerUrl: string; watchUrl: string }> {
  const id = (await world.ok(["exec", "--detach", ...args])).stdout.trim();
  return { ...(await world.json(["share", id])), id };
}

/** A reply that the test writes piece by piece. */
export function drip(): { step: Step; write(text: string): void; end(): void } {
  const { readable, writable } = new TransformStream<string, string>();
  const writer = writable.getWriter();
  const send = (event: string): void => void writer.write(event).catch(() => {});
  return {
    step: () => eventStream(readable.values()),
    write: (content) => send(chatChunk({ content })),
    end() {
      send(chatChunk({}, "stop"));
      send("data: [DONE]\n\n");
      writer.close().catch(() => {});
    },
  };
}
