import { describe, expect, test } from "bun:test";
import { bash, call, merge, resultsOf, solo, spawn, team, toldTo, wait, write } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { button, chat, handOver, hasChromium, openTab, say, sees } from "./browser.ts";
import { shared, visitors } from "./fixtures.ts";
import { relayTo } from "./relay.ts";

const visit = visitors();
const newWorld = worlds();

describe.skipIf(!hasChromium)("roles on the page", () => {
  test("a watcher watches, asks for control, drives, and is refused by the host once control is taken back", async () => {
    const world = newWorld();
    const server = world.model(solo("First answer.", "Second answer.", "Third answer."));
    const { ownerUrl, watchUrl } = await shared(world, "Begin");
    using relay = await relayTo(watchUrl);
    const [owner, guest] = await Promise.all([visit(ownerUrl, "Maintainer"), visit(relay.url, "Reviewer")]);
    await sees(chat(guest), "First answer.");
    expect(guest.url()).not.toContain("#");
    expect(await button(guest, "Send").count()).toBe(0);
    await say(owner, "From the owner");
    await sees(chat(guest), "Second answer.");

    await button(guest, "Ask for control").click();
    await button(owner, "Decline").click();
    await handOver(owner, guest);
    await say(guest, "From the guest");
    await sees(chat(owner), "Third answer.");
    expect(await chat(owner).locator(".prompt .who").allInnerTexts()).toEqual([
      expect.stringMatching(/ owner$/),
      "Maintainer owner",
      "Reviewer guest",
    ]);

    // The guest's page does not hear that it no longer drives, so only the host can stop this prompt.
    await guest.getByLabel("Message the lead").fill("Too late");
    relay.deafen();
    await button(owner, "Take back control").click();
    await sees(owner, "You are driving");
    await button(guest, "Send").click();
    relay.mend();
    await sees(guest.getByRole("alert"), "You are watching, so you can only comment.");
    expect(await guest.getByLabel("Comment to the people here").inputValue()).toBe("Too late");
    expect(JSON.stringify(await world.events())).not.toContain("Too late");
    expect(server.requests).toHaveLength(3);
    await guest.reload();
    expect(await guest.getByLabel("Comment to the people here").inputValue()).toBe("Too late");
  });

  test("approvals and questions go to those who may answer them", async () => {
    const world = newWorld();
    const question = call("ask_user", { question: "Which colour?", options: ["Red", "Blue"] });
    const server = world.model(solo(bash("touch one # \u202eowt"), bash("touch two"), question, "All settled."));
    const { ownerUrl, watchUrl } = await shared(world, "--approval-mode", "promptUnmatched", "Begin");
    const [owner, guest] = await Promise.all([visit(ownerUrl, "Owner"), visit(watchUrl, "On call", "phone")]);
    await sees(guest.locator(".request"), "$ touch one # \\u{202e}owt");
    await eventually(async () => (await guest.title()).startsWith("(1) Approval needed"));
    expect(await guest.locator(".request button").count()).toBe(0);

    await handOver(owner, guest);
    expect(await guest.locator(".request button").allInnerTexts()).toEqual(["Allow once", "Deny"]);
    await button(guest, "Allow once").click();
    await sees(owner.locator(".request"), "$ touch two");
    await button(owner, /^Allow for this session/).waitFor();
    await sees(guest, "The other choices are for the owner.");
    await owner.getByLabel("Or deny, and say what to do instead").fill("One is enough");
    await button(owner, "Deny").click();

    await sees(owner, "The driver answers.");
    await button(guest, "Blue").click();
    await sees(chat(owner), "All settled.");
    expect([world.read("one"), world.read("two")]).toEqual(["", undefined]);
    expect(resultsOf(server).slice(1)).toEqual([
      expect.stringContaining("One is enough"),
      expect.stringContaining("Blue"),
    ]);
    await eventually(async () => !(await guest.title()).includes("needed"));
  });

  test("a comment made by keyboard on a child's diff reaches that child only when forwarded", async () => {
    const world = newWorld();
    const code = "const first = 1;\nconst second = 2;\nconst third = 3;\n";
    const server = world.model(
      team({ lead: [spawn("api"), wait(), merge("api")], api: [write("café.js", code), "Wrote it."] }),
    );
    const { ownerUrl, watchUrl } = await shared(world, "Begin");
    const [owner, guest] = await Promise.all([visit(ownerUrl, "Owner"), visit(watchUrl, "Reviewer")]);
    await sees(chat(guest), "Done.");
    await button(guest, "api").click();
    await sees(guest.getByRole("region", { name: "Transcript of api" }), "Wrote it.");
    await button(guest, "Its changes").click();
    await button(guest, "Comment on added line 1").focus();
    expect(await guest.locator(".line .code-keyword").allInnerTexts()).toEqual(["const", "const", "const"]);
    expect(await guest.locator('.number[tabindex="0"]').count()).toBe(1);
    await guest.keyboard.press("ArrowDown");
    await guest.keyboard.press("Enter");
    await guest.getByLabel("Your comment on line 2").waitFor();
    await guest.keyboard.type("Name this better");
    await guest.keyboard.press("Enter");
    await sees(guest.locator(".lines .comment"), "Reviewer");
    expect(await guest.locator(":focus").getAttribute("aria-label")).toBe("Comment on added line 2");
    expect(await button(guest, "Forward to").count()).toBe(0);

    await sees(chat(owner), "café.js:2");
    expect(JSON.stringify(server.requests)).not.toContain("Name this better");
    await button(owner, "Forward to").click();
    await eventually(() => toldTo(server, "api").includes("Name this better"));
    expect(toldTo(server, "api")).toContain("const second = 2;");
    await sees(guest.locator(".lines"), "Forwarded to api");

    await openTab(guest, "People");
    await guest.getByLabel("Your name").fill("Owner");
    await button(guest, "Change").click();
    await openTab(owner, "People");
    await sees(owner.locator(".row"), /^Owner guest \S+$/);
  });

  test("the list has each session that the browser holds a link to, and a watcher's tab stays one", async () => {
    const world = newWorld();
    world.model(solo("Ready."));
    const first = await shared(world, "--name", "first", "Begin");
    const second = await shared(world, "--name", "second", "Begin");
    const page = await visit(first.ownerUrl, "Owner");
    await sees(page, "You are driving");
    await page.goto(second.ownerUrl);
    await page.getByRole("heading", { name: "second" }).waitFor();
    await page.goto(first.watchUrl);
    await button(page, "Ask for control").waitFor();
    await button(page, "Your sessions").click();
    await sees(page.locator(".row", { hasText: "first" }), "watcher");

    const tab = await page.context().newPage();
    await tab.goto(page.url());
    await sees(tab.locator(".row", { hasText: "first" }), "owner");
    await button(tab.locator(".row", { hasText: "second" }), "Forget").click();
    await tab.reload();
    await button(tab, "first").waitFor();
    expect(await tab.locator(".row").count()).toBe(1);
    await button(tab, "first").click();
    await sees(tab, "You are driving");
  });
});
