import { expect, test } from "bun:test";
import { eventStream } from "../support/model-server.ts";
import { bash, call, edit, requestsOf, resultsOf, solo, together, write } from "../support/script.ts";
import { chatChunk } from "../support/wire/chat.ts";
import { linesOf, worlds } from "../support/world.ts";

const makeWorld = worlds();
const read = (path: string) => call("read_file", { path });

test("reads run side by side, a write runs alone, and results keep their order", async () => {
  const world = makeWorld({ "a.txt": "alpha\n", "b.txt": "beta\n" });
  const server = world.model(
    solo(together(read("a.txt"), call("search", { pattern: "beta" }), edit("a.txt", "alpha", "gamma"), read("a.txt"))),
  );
  const events = linesOf((await world.ok(["exec", "--json", "go"])).stdout);

  const order = events.filter(({ type }) => type.startsWith("tool.")).map(({ type }) => type.slice(5));
  expect(order.join(" ")).toBe("started started ended ended started ended started ended");
  expect(resultsOf(server).join("|")).toMatch(/alpha.*\|.*b\.txt.*\|.*\|.*gamma/s);
  const [first, second] = server.requests;
  expect(second?.body.messages.slice(0, first?.body.messages.length)).toEqual(first?.body.messages);
});

test("two calls with one index and no id both run, though the reply ends with `stop`", async () => {
  const world = makeWorld();
  const chunkFor = (path: string) =>
    chatChunk({
      tool_calls: [{ index: 0, function: { name: "write_file", arguments: JSON.stringify({ path, content: path }) } }],
    });
  world.model(solo(() => eventStream([chunkFor("a"), chunkFor("b"), chatChunk({}, "stop")])));
  await world.ok(["exec", "go"]);
  expect([world.read("a"), world.read("b")]).toEqual(["a", "b"]);
});

test("a call that cannot be understood runs nothing, and the model is told why", async () => {
  const world = makeWorld();
  const server = world.model(
    solo(
      together(
        call("bash", "{command: touch ran}"),
        call("bash", { cmd: "touch ran" }),
        call("write_file", { path: "ran", content: 7 }),
        call("bash", "null"),
        call("shell", { command: "touch ran" }),
      ),
      { ...call("bash", '{"command": "touch ran'), cutOff: true },
    ),
  );
  await world.ok(["exec", "go"]);

  expect(resultsOf(server)).toEqual([
    expect.stringContaining("JSON"),
    expect.stringContaining("command"),
    expect.stringContaining("content"),
    expect.stringContaining("object"),
    expect.stringMatching(/no tool named shell.*bash/),
    expect.stringContaining("cut off"),
  ]);
  expect(world.read("ran")).toBeUndefined();
});

test("an empty reply is asked for again, and a cut-off one is continued into one answer", async () => {
  const world = makeWorld();
  let asked = 0;
  const replies = [{}, { text: "The first half, ", cutOff: true }, { text: "and the second." }];
  const server = world.model(() => replies[asked++] ?? {});
  expect((await world.ok(["exec", "go"])).stdout).toBe("The first half, and the second.\n");
  expect(server.requests[1]?.messages.at(-1)?.text).toContain("reply was empty");
  expect(server.requests[2]?.messages.at(-1)?.text).toContain("cut off");
});

test.each([
  [{}, "were empty"],
  [{ text: "and on", cutOff: true }, "were cut off"],
])("a model that only ever replies %j fails the turn, which can be continued", async (reply, fault) => {
  const world = makeWorld();
  const server = world.model(() => reply);
  expect(await world.run(["exec", "go"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(fault),
  });
  expect(server.requests).toHaveLength(3);
  world.model(() => ({ text: "Better." }));
  expect((await world.ok(["exec", "--continue"])).stdout).toEndWith("Better.\n");
});

test("the step limit stops the lead before a request, and --continue gives it more", async () => {
  const world = makeWorld();
  const server = world.model(solo(bash("echo 1"), bash("echo 2"), bash("echo 3"), "Counted."));
  const run = await world.run(["exec", "--max-steps", "2", "go"]);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/limit of 2 steps.*--resume/s) });
  expect(server.requests).toHaveLength(2);
  expect((await world.ok(["exec", "--continue"])).stdout).toBe("Counted.\n");
});

test.each([1, 2])("a cycle of %d steps earns a warning and then a stop", async (length) => {
  const world = makeWorld();
  let asked = 0;
  const server = world.model(() => read(`missing-${asked++ % length}`));
  const run = await world.run(["exec", "go"]);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("same calls with the same results 8 times") });
  expect(server.requests).toHaveLength(8 * length);
  expect(server.requests.findIndex(({ raw }) => raw.includes("You keep making the same calls"))).toBe(4 * length);
});

test("the same call with changing results is not a repeat", async () => {
  const world = makeWorld();
  const server = world.model(solo(...Array(9).fill(bash("echo x >> count; wc -l < count"))));
  await world.ok(["exec", "go"]);
  expect(server.requests.at(-1)?.raw).not.toContain("You keep making");
});

test("the plan is shown to the user, and a wrong one is refused", async () => {
  const world = makeWorld();
  const plan = (...statuses: string[]) =>
    call("plan", { steps: statuses.map((status, index) => ({ step: `Step ${index}`, status })) });
  const server = world.model(solo(plan("done", "in_progress", "pending"), plan("finished")));
  const { stderr } = await world.ok(["exec", "go"]);
  expect(stderr).toContain("[lead] [x] Step 0\n[lead] [>] Step 1\n[lead] [ ] Step 2\n");
  expect(resultsOf(server)).toEqual(["Plan updated: 1 of 3 done.", expect.stringMatching(/status.*in_progress/s)]);
});

const CHECK = ["--check", "grep good a.txt || { echo not good; false; }"];

test("the lead's own edits are checked, and it may repair them", async () => {
  const world = makeWorld();
  const server = world.model(solo(write("a.txt", "bad\n"), "Done?", write("a.txt", "good\n"), "Repaired."));
  const run = await world.ok(["exec", ...CHECK, "go"]);
  expect(requestsOf(server)[2]?.messages.at(-1)?.text).toMatch(/ran the checks.*not good/s);
  expect(run).toMatchObject({ stdout: "Repaired.\n", stderr: expect.stringMatching(/Checks +passed/) });
});

test("checks left red exit with 1, and keep the answer and the edits", async () => {
  const world = makeWorld();
  world.model(solo(write("a.txt", "bad\n"), "Done?", "Not my fault."));
  const run = await world.run(["exec", ...CHECK, "go"]);
  expect(run).toMatchObject({ code: 1, stdout: "Not my fault.\n", stderr: expect.stringMatching(/Checks +failed/) });
  expect(world.read("a.txt")).toBe("bad\n");
  expect((await world.run(["exec", "--continue"])).code).toBe(1);
});

test("a lead that keeps editing gets a bounded number of rounds", async () => {
  const world = makeWorld();
  let asked = 0;
  const server = world.model(() => (asked++ % 2 ? { text: "Now?" } : write("a.txt", `bad ${asked}\n`)));
  expect((await world.run(["exec", ...CHECK, "go"])).code).toBe(1);
  expect(server.requests).toHaveLength(8);
});

test("a question runs no checks, and edits without checks are called unchecked", async () => {
  const world = makeWorld();
  world.model(solo(bash("ls"), "An answer."));
  expect((await world.ok(["exec", "--check", "false", "why?"])).stderr).not.toContain("Checks");
  world.model(solo(write("a.txt", "a\n")));
  expect((await world.ok(["exec", "go"])).stderr).toMatch(/Checks +unchecked/);
});
