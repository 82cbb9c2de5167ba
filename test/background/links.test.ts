import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { LINK_REFUSED } from "../../src/protocol/websocket.ts";
import { gate } from "../protocol/harness.ts";
import { solo } from "../support/script.ts";
import { eventually, linesOf, worlds } from "../support/world.ts";
import { attach, detach, killHost, statusOf, visitors } from "./support.ts";

const makeWorld = worlds();
const { knock, visit } = visitors();

async function shared(...flags: string[]) {
  const world = makeWorld();
  world.model(solo("A private answer."));
  const id = await detach(world, ["A private prompt"]);
  return { world, id, ...(await world.json(["share", ...flags])) };
}

/** The status of a WebSocket handshake with exactly these headers. */
function handshake(link: string, headers: Record<string, string>): Promise<number> {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const upgrade =
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
  return new Promise((resolve, reject) => {
    const socket = connect(Number(new URL(link).port), "127.0.0.1").on("error", reject);
    socket.write(`GET /ws HTTP/1.1\r\n${lines.join("")}${upgrade}\r\n\r\n`);
    socket.once("data", (bytes) => {
      socket.destroy();
      resolve(Number(bytes.toString().split(" ")[1]));
    });
  });
}

test("without a live token there is no session data, and no token is kept anywhere", async () => {
  const { world, id, ownerUrl, watchUrl } = await shared();
  expect(ownerUrl).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#[\w-]{43}$/);
  const page = await fetch(watchUrl);
  expect(page.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect(page.headers.get("referrer-policy")).toBe("no-referrer");
  expect(await page.text()).not.toMatch(new RegExp(`private|${id}`));
  expect((await fetch(new URL(`/sessions/${id}`, watchUrl))).status).toBe(404);
  const base = watchUrl.split("#")[0];
  for (const link of [base, `${base}#${"a".repeat(43)}`, watchUrl.slice(0, -1), `${base}#../../sessions/${id}`])
    await expect(knock(world, link)).rejects.toThrow(`closed with ${LINK_REFUSED}`);
  const bare = new WebSocket(new URL("ws", base));
  const heard: unknown[] = [];
  bare.onmessage = ({ data }) => heard.push(data);
  bare.onopen = () => bare.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "session/list" }));
  expect([await new Promise((resolve) => bare.addEventListener("close", ({ code }) => resolve(code))), heard]).toEqual([
    LINK_REFUSED,
    [],
  ]);
  await attach(world, id);
  expect(await (await visit(world, watchUrl)).transcript()).toEqual(["A private prompt", "A private answer."]);
  for (const link of [ownerUrl, watchUrl])
    expect(Bun.spawnSync(["grep", "-rlF", "-e", link.split("#")[1], world.root]).stdout.toString()).toBe("");
});

test("a foreign Host or Origin is refused, and a tunnel's port or the declared proxy is not", async () => {
  const { world, watchUrl } = await shared();
  const { host, port } = new URL(watchUrl);
  const cases: [Record<string, string>, number][] = [
    [{ Host: host }, 101],
    [{ Host: host, Origin: `http://${host}` }, 101],
    [{ Host: "localhost:9", Origin: "http://localhost:9" }, 101],
    [{ Host: host, Origin: "https://other.example" }, 403],
    [{ Host: host, Origin: "http://127.0.0.1:9" }, 403],
    [{ Host: host, Origin: "null" }, 403],
    [{ Host: `other.example:${port}`, Origin: `http://other.example:${port}` }, 403],
    [{ Host: `other.example:${port}` }, 403],
    [{ Host: "127.0.0.1.other.example" }, 403],
  ];
  for (const [headers, status] of cases)
    expect([headers, await handshake(watchUrl, headers)]).toEqual([headers, status]);
  expect((await fetch(watchUrl, { headers: { Host: "other.example" } })).status).toBe(403);
  await world.ok(["share", "--revoke"]);
  const proxied = await world.json(["share", "--port", port, "--proxy", "https://team.example/divisi"]);
  expect(proxied.watchUrl).toStartWith("https://team.example/divisi/#");
  for (const Host of [host, "team.example"])
    expect(await handshake(watchUrl, { Host, Origin: "https://team.example" })).toBe(101);
  expect(await handshake(watchUrl, { Host: "team.example", Origin: "http://team.example" })).toBe(403);
  // A link works only where it was made for.
  const plain = await world.json(["share"]);
  await expect(knock(world, `http://${host}/#${plain.ownerUrl.split("#")[1]}`)).rejects.toThrow("not valid");
});

test("beyond loopback it needs TLS or a proxy, and with TLS a terminal joins by the link", async () => {
  const world = makeWorld();
  world.model(solo("Over TLS."));
  await world.ok(["exec", "Go"]);
  const refusals = [
    ["--bind", "0.0.0.0"],
    ["--bind", "::"],
    ["--bind", "0.0.0.0", "--proxy", "http://team.example"],
    ["--tls-cert", "a.pem"],
    ["--expires", "1y"],
  ];
  for (const flags of refusals) expect([flags, (await world.run(["share", ...flags])).code]).toEqual([flags, 2]);
  expect((await statusOf(world)).running).toBe(false);
  const [cert, key] = [join(world.root, "cert.pem"), join(world.root, "key.pem")];
  const tls = ["--tls-cert", cert, "--tls-key", key, "--hostname", "localhost"];
  expect((await world.run(["share", ...tls])).stderr).toContain("PEM files");
  const request = [
    "req",
    "-x509",
    "-newkey",
    "rsa:2048",
    "-nodes",
    "-subj",
    "/CN=localhost",
    "-addext",
    "subjectAltName=DNS:localhost",
  ];
  Bun.spawnSync(["openssl", ...request, "-keyout", key, "-out", cert]);
  const { watchUrl } = await world.json(["share", ...tls]);
  expect(watchUrl).toStartWith("https://localhost:");
  expect((await world.run(["attach", watchUrl, "--json"])).stderr).toContain("no connection");
  expect((await attach(world, watchUrl, { env: { NODE_EXTRA_CA_CERTS: cert } })).at(-1).answer).toBe("Over TLS.");
});

test("a link outlasts the host, until it expires or is revoked, and then puts its holder out at once", async () => {
  const world = makeWorld();
  const pause = gate("Not for the watcher.");
  world.model(solo(pause.step));
  const id = await detach(world);
  const { ownerUrl, watchUrl, links } = await world.json(["share"]);
  await killHost(world);
  world.start(["host", "run"]);
  await eventually(async () => (await statusOf(world)).running);
  const [owner, watcher] = [await visit(world, ownerUrl), await visit(world, watchUrl)];
  const follower = world.start(["attach", watchUrl, "--json", "--as", "Follower"]);
  await owner.sees("divisi/room", ({ room }) => room.present.length === 3);
  await owner.command("divisi/share/revoke", { linkId: links[1].linkId });
  await owner.finish(pause.open);
  expect(await watcher.dialled.closed).toMatchObject({
    code: LINK_REFUSED,
    reason: expect.stringContaining("revoked"),
  });
  const { stdout } = await follower.done;
  expect(linesOf(stdout).at(-1).error).toContain("revoked");
  expect(JSON.stringify(watcher.received) + stdout).not.toContain("Not for the watcher.");
  await expect(knock(world, watchUrl)).rejects.toThrow("not valid");
  expect(await world.json(["share", "--list"])).toEqual([links[0]]);

  const brief = await world.json(["share", "--expires", "3s"]);
  const late = await knock(world, brief.watchUrl).then(
    ({ dialled }) => dialled.closed.then(({ reason }) => reason),
    String,
  );
  expect(late).toContain("expired");
  await expect(knock(world, brief.watchUrl)).rejects.toThrow("not valid");

  await world.ok(["host", "stop"]);
  expect((await world.ok(["share", id, "--revoke"])).stdout).toContain("Revoked 1 link");
  expect((await statusOf(world)).running).toBe(false);
  expect(fs.existsSync(join(world.home, ".local/state/divisi/host/links", links[0].linkId))).toBe(false);
});

test("--revoke takes a session or a link of any session, without the other", async () => {
  const world = makeWorld();
  world.model(solo("One."));
  const id = await detach(world);
  const { links } = await world.json(["share", id]);
  await detach(world);
  expect(await world.json(["share", "--revoke", links[0].linkId])).toEqual([links[0]]);
  expect(await world.json(["share", "--revoke", id])).toEqual([links[1]]);
});
