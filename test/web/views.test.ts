import { describe, expect, test } from "bun:test";
import { source as axeSource } from "axe-core";
import type { Page } from "playwright-core";
import { bash, call, solo, together, write } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { button, chat, hasChromium, openTab, say, sees } from "./browser.ts";
import { drip, shared, visitors } from "./fixtures.ts";
import { commentOnLine, PROJECT, startShowcase, tour } from "./showcase.ts";

const visit = visitors();
const newWorld = worlds();

/** Serious and critical violations in both themes, and anything that sticks out of the window. */
async function flawsOf(page: Page): Promise<string[]> {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axeSource);
  const flaws: string[] = [];
  for (const [colorScheme, options] of [
    ["light", {}],
    // Only colours differ between the themes.
    ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    const run = `axe.run(${JSON.stringify({ ...options, resultTypes: ["violations"], preload: false })})`;
    for (const { id, impact, nodes } of await page.evaluate<any[]>(`${run}.then(({ violations }) => violations)`))
      if (impact === "serious" || impact === "critical") flaws.push(`${colorScheme} ${id}: ${nodes[0].html}`);
  }
  const overflowing = `[...document.querySelectorAll("html, .workspace, .scroller, .request")]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => "too wide: " + box.className)`;
  return [...flaws, ...(await page.evaluate<string[]>(overflowing))];
}

describe.skipIf(!hasChromium)("the page's views", () => {
  test("every view passes axe and fits, in both themes and at both sizes", async () => {
    const { ownerUrl, watchUrl } = await startShowcase(newWorld(PROJECT));
    const [desktop, phone] = await Promise.all([visit(ownerUrl, "Owner"), visit(watchUrl, "Reviewer", "phone")]);
    await sees(desktop, "Orders and the docs have landed");
    await commentOnLine(phone, "added line 8", "Is this unique?");
    await openTab(phone, "Chat");
    await button(phone, "Ask for control").click();
    const flaws: string[] = [];
    await Promise.all(
      Object.entries({ desktop, phone }).map(async ([size, page]) => {
        const check = async (view: string): Promise<void> =>
          void flaws.push(...(await flawsOf(page)).map((flaw) => `${size} ${view} ${flaw}`));
        await tour(page, check);
        await page.goto(`${page.url()}#not-a-token`);
        await sees(page, "This link does not work");
        await check("refused");
        await page.evaluate("localStorage.clear()");
        await page.reload();
        await sees(page, "Join the session");
        await check("join");
      }),
    );
    expect(flaws).toEqual([]);

    const background = () => desktop.evaluate("getComputedStyle(document.body).backgroundColor");
    const dark = await background();
    await button(desktop, "Use the light theme").click();
    await desktop.reload();
    await button(desktop, "Use the dark theme").waitFor();
    expect(await background()).not.toBe(dark);
  });

  test("the slider shows the conversation and the diff as they were", async () => {
    const world = newWorld();
    world.model(solo(write("early.txt", "early\n"), "First done.", write("late.txt", "late\n"), "Second done."));
    const page = await visit((await shared(world, "First task")).ownerUrl, "Owner");
    await sees(chat(page), "First done.");
    await sees(page.getByRole("status"), "idle");
    await say(page, "Second task");
    await openTab(page, "Changes");
    await sees(page.locator(".panel"), "late.txt");
    const { seq } = (await world.events()).find(({ type }) => type === "turn.ended");
    await eventually(async () => Number(await page.getByLabel("History").getAttribute("max")) > seq);
    await page.getByLabel("History").fill(String(seq));
    await sees(page, "You are looking at the past.");
    await page.locator(".panel").getByText("late.txt").waitFor({ state: "detached" });
    await sees(page.locator(".panel"), "early.txt");
    await sees(chat(page), "First done.");
    expect(await chat(page).innerText()).not.toContain("Second");
    await page.getByLabel("History").press("Home");
    await sees(chat(page), "Nothing has been said yet.");
    await button(page, "Back to live").click();
    await sees(chat(page), "Second done.");
    await sees(page.locator(".panel"), "late.txt");
  });

  test("a long session shows its tail, and follows new output only from the bottom", async () => {
    const world = newWorld();
    const reply = drip();
    const reads = Array.from({ length: 140 }, (_, index) => call("read_file", { path: `missing-${index}` }));
    world.model(solo(together(...reads), reply.step));
    const page = await visit((await shared(world, "The very first prompt")).watchUrl, "Reviewer");
    const gap = () => chat(page).evaluate((box: any) => box.scrollHeight - box.scrollTop - box.clientHeight);
    reply.write("Start.\n\n");
    await sees(chat(page), "Start.");
    await eventually(async () => (await gap()) < 2);
    expect(await chat(page).innerText()).not.toContain("The very first prompt");

    await chat(page).press("Home");
    await eventually(() => chat(page).evaluate((box: any) => box.scrollTop === 0));
    reply.write("More.\n\n");
    await sees(chat(page), "More.");
    await button(page, "Show earlier").click();
    await sees(chat(page), "The very first prompt");
    expect(await gap()).toBeGreaterThan(1000);
    await button(page, "↓ Latest").click();
    reply.write("And\n\nmore\n\nstill.");
    await sees(chat(page), "still.");
    await eventually(async () => (await gap()) < 2);
  });

  test("hostile text from the model, a tool, a file or a person stays text", async () => {
    const world = newWorld();
    let fetches = 0;
    using bait = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(String(++fetches)) });
    const html = `<img src="${bait.url}" onerror="window.ran=1"><script>window.ran=1</script>`;
    const answer = [
      html,
      `<div>${html}</div>`,
      `Inline <b onclick="window.ran=1">bold</b> ![a picture](${bait.url}x.png)`,
      `[script](javascript:window.ran=1) [data](data:text/html,x) [near](//${bait.url.host}) [fine](${bait.url}page)`,
      `\`\`\`html\n${html}\n\`\`\``,
      `${"> ".repeat(200)}deep`,
      "The end.",
    ].join("\n\n");
    world.model(solo(write("<i>.html", `${html}\n`), bash("cat ./*.html"), answer));
    const page = await visit((await shared(world, html)).watchUrl, "<img src=x>");
    await sees(chat(page), "The end.");
    await chat(page).locator("summary", { hasText: "Run" }).click();
    await commentOnLine(page, "added line 1", html);
    await sees(chat(page).locator(".comment"), "<img src=x>");
    for (const place of [".prompt", ".reply p", ".reply .code", ".step .code", ".comment .plain", ".line"])
      expect(await page.locator(place).first().innerText()).toContain(html);
    await sees(chat(page), "[image: a picture]");
    expect(await page.locator("#page :is(img, script, b, i, iframe)").count()).toBe(0);
    const links = await page.locator("a").evaluateAll((all) => all.map((each: any) => [each.href, each.rel]));
    expect(links).toEqual([[`${bait.url}page`, "noreferrer"]]);
    expect([await page.evaluate("window.ran"), fetches]).toEqual([undefined, 0]);
  });
});
