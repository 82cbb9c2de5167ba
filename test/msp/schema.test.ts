import { expect, test } from "bun:test";
import { join } from "node:path";
import { definitionOf, generateSchema } from "../../scripts/schema.ts";
import schema from "../../src/protocol/schema.json";
import { CHECKOUT, worlds } from "../support/world.ts";
import { methodsOf, problemWith } from "./schema.ts";

const world = worlds();

test("the committed schema is what the types give", async () => {
  expect(schema as object, "It is stale. Run: sh bin/bun scripts/schema.ts").toEqual(await generateSchema());
});

test("the schema tells a good frame from a bad one", () => {
  const params = { commandId: "c", sessionId: "s", input: [{ type: "text", text: "Hello" }] };
  const frame = (change: object, method = "turn/start") => ({
    jsonrpc: "2.0",
    id: 1,
    method,
    params: { ...params, ...change },
  });
  expect(problemWith(frame({ unknownMember: 1 }))).toBeUndefined();
  for (const bad of [{ commandId: undefined }, { ifBusy: "later" }, { input: [{ type: "text" }] }, { sessionId: null }])
    expect(problemWith(frame(bad))).toBeString();
  expect(problemWith(frame({}, "turn/begin"))).toBeString();
  expect(problemWith({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "No kind" } })).toBeString();
  expect(schema.$defs.ViewGapNotification.description).toContain("read too slowly");
});

/** Where Muse's name for a type does not follow from the method's. */
function museTypeOf(method: string): string {
  if (method.startsWith("subagent/")) return "CommandAcceptedResult";
  if (method.startsWith("goal/")) return "GoalCommandResult";
  if (/^task\/(background|stop)$/.test(method)) return "TaskCommandResult";
  if (/^workflow\/(cancel|pause|childControl)$/.test(method)) return "WorkflowControlResult";
  return definitionOf(method, "Result");
}

test("whatever Divisi sends under MSP's names has the type that Muse's SDK declares", async () => {
  const shared = (...kinds: Parameters<typeof methodsOf>) =>
    methodsOf(...kinds).filter((method) => !method.startsWith("divisi/"));
  const fits = (ours: string, theirs: string) => `null as unknown as Sent<${ours}> satisfies Muse.${theirs};`;
  const paramsOf = (method: string) => definitionOf(method.replace(/requested$/, "request"), "Params");
  const source = `
    import type * as Muse from "${CHECKOUT}/node_modules/@muse-code/sdk/dist/src/msp.js";
    import type { Methods } from "${CHECKOUT}/src/protocol/methods.ts";
    import type { HostRequests, Notifications } from "${CHECKOUT}/src/protocol/notifications.ts";
    import type { ErrorKind, WireError } from "${CHECKOUT}/src/protocol/rpc.ts";
    // Which events have a sourceRange is checked on real frames, in wire.ts.
    type Sent<T> = T extends object
      ? { [K in keyof T]: Sent<T[K]> } & ("sourceRange" extends keyof T ? Required<Pick<T, "sourceRange" & keyof T>> : unknown)
      : T;
    ${[
      fits("WireError", "ErrorObject"),
      // Only the background host, which is Divisi's own, sends that one.
      fits("Exclude<ErrorKind, 'divisiForbidden'>", "MspErrorDataKind"),
      ...shared("Query", "Command").flatMap((method) => [
        fits(`"${method}"`, "MspMethod"),
        fits(`Methods["${method}"]["result"]`, museTypeOf(method)),
      ]),
      ...shared("Notification").flatMap((method) => [
        fits(`"${method}"`, "MspNotification"),
        fits(`Notifications["${method}"]`, paramsOf(method)),
      ]),
      ...shared("HostRequest").map((method) => fits(`HostRequests["${method}"]["params"]`, paramsOf(method))),
    ].join("\n")}`;
  const config = { extends: join(CHECKOUT, "tsconfig.json"), compilerOptions: { types: [] }, include: ["fit.ts"] };
  const { repo } = world({ "fit.ts": source, "tsconfig.json": JSON.stringify(config) });
  const run = await Bun.$`${join(CHECKOUT, "node_modules/.bin/tsc")} --pretty false`.cwd(repo).quiet().nothrow();
  const lines = source.split("\n");
  expect(run.stdout.toString().replace(/^fit\.ts\((\d+),\d+\)/gm, (_, line) => `${lines[line - 1]}\n`)).toBe("");
  expect(run.exitCode).toBe(0);
});
