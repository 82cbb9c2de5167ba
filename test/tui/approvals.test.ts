import { expect, test } from "bun:test";
import { mailEntry } from "../support/mcp/entries.ts";
import { bash, resultsOf, solo, spawn, team, wait } from "../support/script.ts";
import { KEY, terminals } from "./terminal.ts";

const { makeWorld, open } = terminals();
/** Longer than a new dialog ignores Enter. */
const READING_MS = 500;

test("a child's request shows who asks and why, and can be allowed, denied, or denied with words", async () => {
  const world = makeWorld();
  const kid = [
    bash("touch stray.txt && git clean -f", { reason: "Build output is in the way." }),
    bash("git reset --hard"),
    bash("git stash clear # \u202e"),
  ];
  const model = world.model(team({ lead: [spawn("kid"), wait(), "All over."], kid }));
  const terminal = await open(world);
  terminal.submit("Tidy up");
  await terminal.sees(
    "kid wants to run a command",
    "$ touch stray.txt && git clean -f",
    "Asked because it deletes untracked files.",
    "Its reason: Build output is in the way.",
    "Always allow in this project: git clean …",
  );
  await Bun.sleep(READING_MS);
  terminal.type(KEY.enter);
  await terminal.sees("$ git reset --hard");
  terminal.type("Keep those edits");
  await Bun.sleep(READING_MS);
  terminal.type(KEY.enter);
  await terminal.sees("$ git stash clear # \\u{202e}");
  terminal.type(KEY.escape);
  await terminal.sees("All over.");
  expect(resultsOf(model, "kid")).toEqual([
    "Removing stray.txt",
    expect.stringContaining("and said: Keep those edits"),
    expect.stringContaining("the user declined."),
  ]);
});

test("/approvals changes the mode, and /prompts drafts a server's prompt", async () => {
  const world = makeWorld();
  world.settings({ mcpServers: { mail: mailEntry() } });
  const model = world.model(solo(bash("touch a"), "Over."));
  const terminal = await open(world);
  terminal.submit("/approvals");
  await terminal.sees("When should agents ask?");
  terminal.type(KEY.down, KEY.down, KEY.enter);
  await terminal.sees("The approval mode is now denyUnmatched");
  terminal.submit("/prompts");
  await terminal.sees("Prompts from MCP servers", "triage");
  terminal.type(KEY.enter);
  await terminal.sees("─ label");
  terminal.submit("billing");
  await terminal.sees("› Sort the billing mail by urgency.");
  terminal.type(KEY.enter);
  await terminal.sees("Over.");
  expect(resultsOf(model)[0]).toContain("denyUnmatched");
});
