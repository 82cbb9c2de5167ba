/** One workflow through every feature that has to hand it on to another. */
import { expect, test } from "bun:test";
import { join } from "node:path";
import { attach, killHost, type Visitor, visitors } from "../background/support.ts";
import { allThatIsStored, auditOf } from "../policy/harness.ts";
import { gate } from "../protocol/harness.ts";
import { sleeper } from "../sandbox/processes.ts";
import { mailEntry } from "../support/mcp/entries.ts";
import { callsIn, PLANTED_ADDRESS, SSNS } from "../support/mcp/mail.ts";
import type { SeenRequest } from "../support/model-server.ts";
import { bash, call, requestsOf, resultsOf, team, write } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";

const makeWorld = worlds();
const { visit, knock } = visitors();

const LINES = "1\n2\n3\n4\n5\n6\n7\n";
const TOKENS = { TRIAGE_TOKEN: "triage-token-0123456789", REPLY_TOKEN: "reply-token-0123456789" };
const credential = (name: string) => ({ env: { MAIL_TOKEN: `\${${name}}` } });
const GRANTS = {
  triage: {
    server: "mail",
    tools: ["search"],
    redact: ["ssn"],
    records: [{ field: "labels", deny: ["legal"] }],
    credential: credential("TRIAGE_TOKEN"),
    maxCalls: 2,
  },
  reply: {
    server: "mail",
    tools: ["send"],
    arguments: [{ field: "to", allow: ["*@example.com"] }],
    credential: credential("REPLY_TOKEN"),
  },
};
const STEPS = [
  { id: "greet", prompt: "You are <<greet>>.", grants: "reply" },
  { id: "sort", needs: "greet", prompt: "You are <<sort>>.", grants: "triage" },
  { id: "count", needs: "sort", run: "grep -o Invoice inbox.json > count.txt" },
];

const search = call("mcp__mail__search");
const mailTo = (address: string) => call("mcp__mail__send", { to: [address] });
const saveLastResult = ({ messages }: SeenRequest) => write("inbox.json", messages.at(-1)?.text ?? "");
const containing = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));
/** An orphan that nobody has reaped yet has ended too. */
const isRunning = (pid: number) =>
  /^\s*[^Z\s]/.test(Bun.spawnSync(["ps", "-o", "stat=", "-p", `${pid}`]).stdout.toString());
/** The view's events that come from the log. Deltas have longer cursors, and are not sent again. */
const logged = (user: Visitor) => user.view().filter(({ params }) => params.viewCursor.length === 13);
const cursorsOf = (events: { params: any }[]) => events.map(({ params }) => params.viewCursor);

/** A project with a stash and with staged, unstaged and untracked work, and a mail server that only grants open. */
function project() {
  const world = makeWorld({ "log.txt": LINES, "staged.txt": "old\n" });
  world.write({ "staged.txt": "stashed\n" });
  world.git("stash");
  world.write({ "staged.txt": "staged\n" });
  world.git("add", "staged.txt");
  world.write({ "log.txt": LINES.replace("1", "mine"), "draft.txt": "untracked\n" });
  const [record, flow] = [join(world.root, "record.jsonl"), join(world.root, "inbox.yaml")];
  world.write({ [flow]: JSON.stringify({ steps: STEPS }) });
  world.settings({ mcpServers: { mail: { ...mailEntry({ record }), grantsOnly: true } }, grants: GRANTS });
  return { world, flow, served: () => callsIn(record) };
}

test("a workflow under grants is detached, shared, killed, resumed, rewound and replayed", async () => {
  const { world, flow, served } = project();
  const [files, gitState] = [world.files(), world.gitState()];
  const [watched, rejoined] = [gate(mailTo("ada@example.com")), gate(search)];
  const slow = sleeper();
  const model = world.model(
    team({
      greet: [watched.step, mailTo(PLANTED_ADDRESS), search, bash("echo greeted >> log.txt")],
      sort: [
        search,
        call("mcp__mail__forward", { to: [PLANTED_ADDRESS] }),
        bash(`echo once >> tries.txt; ${slow.command}`),
        rejoined.step,
        saveLastResult,
        call("mcp__mail__read_thread", { id: "m3" }),
        search,
      ],
    }),
  );

  // Detached and shared. Only this command has the tokens, so after the kill they must come from the host's store.
  const launch = ["workflow", "run", flow, "--detach", "--check", "grep mine log.txt"];
  const id = (await world.ok(launch, { env: TOKENS })).stdout.trim();
  const { ownerUrl, watchUrl } = await world.json(["share", id]);
  const watcher = await visit(world, watchUrl, "Watcher");
  await expect(watcher.command("divisi/workflow/pause", {})).rejects.toThrow("watching");
  watched.open();

  // Killed, with one step landed and the next in the middle of a command.
  await eventually(() => slow.count() === 1);
  await watcher.sees("item/completed", ({ item }) => item.kind === "subagent" && item.subagentId === "greet");
  await killHost(world);
  await watcher.dialled.closed;
  await eventually(() => slow.count() === 0 && !served().some(({ pid }) => isRunning(pid)));
  expect(world.files()).toEqual({ ...files, "log.txt": `${files["log.txt"]}greeted\n` });
  world.write({ "meanwhile.txt": "typed while it was down\n" });
  const mine = { ...files, "meanwhile.txt": "typed while it was down\n" };

  // Resumed by the next host, where the same links work.
  const following = attach(world, id);
  await rejoined.reached;
  const [back, owner] = [await knock(world, watchUrl, "Watcher"), await visit(world, ownerUrl, "Owner")];
  await back.resume(id, logged(watcher).at(-1)?.params.viewCursor);
  rejoined.open();
  expect((await following).at(-1)).toMatchObject({ outcome: "completed", checks: { status: "passed" } });
  await back.sees("turn/completed");

  const finished = world.files();
  expect(finished).toEqual({
    ...mine,
    "log.txt": `${files["log.txt"]}greeted\n`,
    "tries.txt": "once\n",
    "inbox.json": expect.stringMatching(/Ada Park.*\[redacted\]/),
    "count.txt": "Invoice\n",
  });
  expect(resultsOf(model, "greet").slice(0, 3)).toEqual(containing("sent", 'requires "to"', "does not include it"));
  expect(resultsOf(model, "sort")).toEqual(
    containing(
      "[redacted]",
      "does not include it",
      "outcome unknown",
      "[redacted]",
      "Created",
      "does not include it",
      "limit of 2 calls",
    ),
  );
  expect(requestsOf(model, "greet")).toHaveLength(5);
  const seen = cursorsOf([...logged(watcher), ...logged(back)]);
  const all = cursorsOf((await back.query("view/page", { limit: 1000 })).events);
  expect(seen).toEqual(all.slice(all.indexOf(seen[0])).slice(0, seen.length));

  // Rewound, by the owner alone. Going back is undone and done again from the shell.
  const [start] = (await owner.command("divisi/rewind/points", {})).points;
  const toStart = { point: start?.id ?? "", conversation: true, files: true };
  await expect(back.command("divisi/rewind", toStart)).rejects.toMatchObject({ errorKind: "divisiForbidden" });
  await owner.command("divisi/rewind", toStart);
  expect(world.files()).toEqual(mine);
  expect(await back.query("divisi/events", { limit: 1000 })).toMatchObject({ hasMore: false });
  await world.ok(["host", "stop"]);
  await world.ok(["rewind", id, "--to", (await world.json(["rewind", id, "--list"])).at(-1).id]);
  expect(world.files()).toEqual(finished);
  expect(await world.json(["workflow", "status", id])).toMatchObject({ status: "completed" });
  await world.ok(["rewind", id, "--to", toStart.point]);
  expect([world.files(), world.gitState(), world.branches()]).toEqual([mine, gitState, []]);

  // Replayed, with no model and no server.
  const requests = model.requests.length;
  expect(await world.json(["replay", id])).toMatchObject({ ok: true, warnings: [] });
  expect(model.requests).toHaveLength(requests);
  expect(served().map(({ tool, token }) => [tool, token])).toEqual([
    ["send", TOKENS.REPLY_TOKEN],
    ["search", TOKENS.TRIAGE_TOKEN],
    ["search", TOKENS.TRIAGE_TOKEN],
  ]);
  await eventually(() => !served().some(({ pid }) => isRunning(pid)));

  await world.ok(["audit", "verify"]);
  const trail = (await auditOf(world)).filter(({ kind }) => kind === "mcp");
  expect(trail.map(({ workflow, agent, decision, subject }) => `${workflow} ${agent} ${decision} ${subject}`)).toEqual([
    "inbox greet allow mail/send",
    "inbox greet deny mail/send",
    "inbox greet deny mail/search",
    "inbox sort allow mail/search",
    "inbox sort deny mail/forward",
    "inbox sort allow mail/search",
    "inbox sort deny mail/read_thread",
    "inbox sort deny mail/search",
  ]);
  const shown = [model.requests, watcher.received, back.received, finished, await allThatIsStored(world)];
  for (const withheld of [...SSNS, "Settlement terms", ...Object.values(TOKENS)])
    expect(JSON.stringify(shown)).not.toContain(withheld);
});
