/** A team in the middle of its work, with something to see in every view. */
import type { Page } from "playwright-core";
import type { Reply } from "../support/model-server.ts";
import { bash, call, edit, merge, type Step, team, together, wait, write } from "../support/script.ts";
import type { World } from "../support/world.ts";
import { button, openTab, sees } from "./browser.ts";

const handler = (name: string): string => `import { db } from "./db.js";

/** Handles POST /${name}. */
export async function create(request) {
  const body = await request.json();
  const row = await db.insert("${name}", body);
  return Response.json(row, { status: 201 });
}
`;

export const PROJECT = {
  "check.sh": 'for file in src/*.js; do echo "ok $file"; done\n',
  ...Object.fromEntries(["orders", "refunds", "invoices"].map((name) => [`src/${name}.js`, handler(name)])),
};

const PLAN = `Each of the three endpoints needs the same guard, and they share no code, so I will split the work:

- **orders**, **refunds** and **invoices** each take one handler
- **docs** describes the \`Idempotency-Key\` header`;

const guard = (name: string): Reply =>
  edit(
    `src/${name}.js`,
    `  const row = await db.insert("${name}", body);`,
    `  // A retry gets the first attempt's row.
  const key = request.headers.get("Idempotency-Key");
  const known = key && (await db.find("${name}", { key }));
  if (known) return Response.json(known, { status: 200 });
  const row = await db.insert("${name}", { ...body, key });`,
  );

/** `paceMs` is how long the model thinks, which gives the timeline its shape. */
export async function startShowcase(world: World, paceMs = 0): Promise<{ ownerUrl: string; watchUrl: string }> {
  const paced =
    (factor: number, reply: Reply | string): Step =>
    () =>
      Bun.sleep(factor * paceMs).then(() => reply);
  const child = (name: string, task: string): Reply => call("subagent_spawn", { name, task: `${task} <<${name}>>` });
  const work = (name: string, factor: number): Step[] => [
    paced(1, call("read_file", { path: `src/${name}.js` })),
    paced(factor, guard(name)),
  ];
  const children = ["orders", "refunds", "invoices"].map((name) => child(name, `Make POST /${name} safe to retry.`));
  world.settings({ rules: { allow: [{ command: "sh check.sh" }] } });
  world.model(
    team({
      lead: [
        paced(1, call("search", { pattern: "db.insert" })),
        paced(2, { ...together(...children, child("docs", "Describe the header.")), text: PLAN }),
        wait("orders", "docs"),
        paced(1, merge("orders", "docs")),
        paced(1, { ...wait(), text: "Orders and the docs have landed. Waiting for the other two." }),
      ],
      orders: [...work("orders", 2), paced(1, "A repeated key now returns the first order.")],
      docs: [
        paced(2, write("docs/retries.md", "# Retries\n\nSend an `Idempotency-Key` with each POST.\n")),
        "Written.",
      ],
      refunds: [...work("refunds", 3), paced(2, bash("npm run migrate -- add-refund-keys"))],
      invoices: [...work("invoices", 4), () => new Promise(() => {})],
    }),
  );
  // A model from the catalog, for its prices. The scripted one answers in its place.
  const model = ["--model", "anthropic/claude-sonnet-5-5", "--base-url", world.server!.url];
  const flags = ["--name", "safe-retries", "--max-agents", "4", "--check", "sh check.sh", ...model];
  const prompt = "Make the payment endpoints safe to retry, and document it.";
  await world.ok(["exec", "--detach", "--approval-mode", "promptUnmatched", ...flags, prompt], {
    env: { ANTHROPIC_API_KEY: "scripted" },
  });
  return world.json(["share"]);
}

export async function commentOnLine(page: Page, line: string, text: string): Promise<void> {
  await openTab(page, "Changes");
  await button(page, `Comment on ${line}`).last().click();
  await page.getByLabel(/^Your comment on line/).fill(text);
  await button(page, "Add comment").click();
  await button(page, "Add comment").waitFor({ state: "detached" });
}

/** Stops at each view of the showcase in turn. */
export async function tour(page: Page, stop: (view: string) => Promise<void>): Promise<void> {
  const at = async (view: string, text: string | RegExp): Promise<void> => {
    await sees(page, text);
    await stop(view);
  };
  await at("chat", "Orders and the docs have landed");
  await openTab(page, "Agents");
  await at("agents", "Who ran when");
  await button(page, "orders").click();
  await page.locator(".panel summary", { hasText: "Edit" }).click();
  await at("child", "A repeated key now returns");
  await openTab(page, "Changes");
  await button(page, "Comment on added line 7").click();
  await at("changes", "Add comment");
  await openTab(page, "Merges");
  await page.locator(".panel summary").first().click();
  await at("merges", "ok src/orders.js");
  await openTab(page, "Cost");
  await at("cost", "Cost over time");
  await openTab(page, "People");
  await at("people", "Here now");
  await openTab(page, "Agents");
  await page.getByLabel("History").fill("30");
  await at("past", /Record 30 of \d+ · /);
  await button(page, "Your sessions").click();
  await at("list", "needs approval");
}
