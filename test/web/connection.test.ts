import { describe, expect, test } from "bun:test";
import { bash, solo } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { button, chat, hasChromium, say, sees } from "./browser.ts";
import { drip, shared, visitors } from "./fixtures.ts";
import { relayTo } from "./relay.ts";

const visit = visitors();
const newWorld = worlds();

describe.skipIf(!hasChromium)("the page's connection", () => {
  test("a cut mid-stream loses and doubles nothing, not even a prompt whose reply was lost", async () => {
    const world = newWorld();
    const reply = drip();
    const server = world.model(solo(reply.step, "Heard you."));
    const { ownerUrl, watchUrl } = await shared(world, "Count");
    using relay = await relayTo(ownerUrl);
    const [owner, steady] = await Promise.all([visit(relay.url, "Owner"), visit(watchUrl, "Reviewer")]);
    const words: string[] = [];
    const count = (): void => reply.write(`w${words.push(`w${words.length + 1}`)} `);
    // The reply goes on growing while the page is away, and while it catches up.
    const timer = setInterval(count, 5);
    try {
      await sees(chat(owner), "w1 w2");
      await owner.getByLabel("Message the lead").fill("Only once");
      relay.cut();
      await sees(owner, "Reconnecting…");
      await sees(chat(steady), `w${words.length + 5} `);
      relay.mend();
      await sees(chat(owner), `w${words.length + 5} `);
    } finally {
      clearInterval(timer);
    }
    await sees(chat(owner), words.at(-1)!);
    expect((await chat(owner).locator(".reply").innerText()).trim()).toBe(words.join(" "));
    reply.end();
    await sees(owner, /^idle$/);

    relay.deafen();
    await button(owner, "Send").click();
    await sees(chat(steady), "Heard you.");
    relay.cut();
    await sees(owner, "Reconnecting…");
    relay.mend();
    await eventually(async () => (await owner.getByLabel("Message the lead").inputValue()) === "");
    for (const page of [owner, steady])
      expect(await chat(page).locator(".prompt .plain, .reply").allInnerTexts()).toEqual([
        "Count",
        words.join(" "),
        "Only once",
        "Heard you.",
      ]);
    expect(server.requests).toHaveLength(2);
  });

  test("the page outlives a host that is killed mid-stream", async () => {
    const world = newWorld();
    const doomed = drip();
    const attempts = [doomed.step, () => "The whole answer."];
    world.model(solo({ ...bash("true"), text: "Before." }, (request) => (attempts.shift() as any)(request), "After."));
    const { id, ownerUrl } = await shared(world, "Begin");
    const page = await visit(ownerUrl, "Owner");
    doomed.write("Half an ans");
    await sees(chat(page), "Half an ans");
    process.kill((await world.json(["host", "status"])).pid, "SIGKILL");
    await sees(page, "Reconnecting…");
    await world.ok(["attach", id, "--json"]);
    await sees(chat(page), "The whole answer.");
    await say(page, "Go on");
    await sees(chat(page), "After.");
    expect(await chat(page).locator(".reply").allInnerTexts()).toEqual(["Before.", "The whole answer.", "After."]);
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("a link that is revoked mid-stream leaves nothing of the session behind", async () => {
    const world = newWorld();
    const reply = drip();
    world.model(solo(reply.step));
    const { ownerUrl, watchUrl } = await shared(world, "Confidential task");
    const [owner, guest] = await Promise.all([visit(ownerUrl, "Owner"), visit(watchUrl, "Reviewer")]);
    reply.write("Confidential start. ");
    await sees(chat(guest), "Confidential start.");
    await button(owner, "People").click();
    await button(owner.locator(".row", { hasText: "Watcher's link" }), "Revoke").click();
    await button(owner, "Revoke for good").press("Enter");
    await sees(guest.getByRole("alert"), /revoked/);
    reply.write("Confidential end.");
    await sees(chat(owner), "Confidential end.");
    await eventually(async () => !(await guest.content()).includes("Confidential"));
    const kept = await guest.evaluate("JSON.stringify([localStorage, sessionStorage])");
    expect(kept).toContain("Reviewer");
    expect(kept).not.toContain(new URL(watchUrl).hash.slice(1));

    await guest.reload();
    await sees(guest, "This browser holds no links.");
    await guest.goto(watchUrl);
    await sees(guest, "This link does not work");
    await world.ok(["share", "--revoke"]);
    await sees(owner, "This link does not work");
  });

  test("the list of links follows a revocation from the command line", async () => {
    const world = newWorld();
    world.model(solo("Ready."));
    const { ownerUrl, watchUrl } = await shared(world, "Begin");
    const owner = await visit(ownerUrl, "Owner");
    await button(owner, "People").click();
    const row = owner.locator(".row", { hasText: "Watcher's link" });
    const [linkId] = (await row.locator(".muted").innerText()).split(" ");
    await visit(watchUrl, "Reviewer");
    await sees(owner, "Reviewer");
    // Past the pause between two questions, so that the one for this arrival has been answered.
    await Bun.sleep(2500);
    await world.ok(["share", "--revoke", linkId!]);
    await eventually(async () => (await row.count()) === 0);
  });

  test("a page from another version says to reload", async () => {
    const world = newWorld();
    world.model(solo("Ready."));
    const page = await visit((await shared(world, "Begin")).watchUrl, "Reviewer");
    await sees(chat(page), "Ready.");
    await page.routeWebSocket(/\/ws$/, (socket) => {
      socket
        .connectToServer()
        .onMessage((data) => socket.send(String(data).replace(/(?<="serverInfo":{[^}]*"version":")[^"]*/, "99.0.0")));
    });
    await page.reload();
    await sees(page.getByRole("alert"), /Divisi 99\.0\.0.*Reload it/);
  });
});
