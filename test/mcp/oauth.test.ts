import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { callsIn } from "../support/mcp/mail.ts";
import { startProtectedMail } from "../support/mcp/oauth.ts";
import { DIVISI, eventually, type World, worlds } from "../support/world.ts";
import { failureOf, rigs } from "./harness.ts";

const newRig = rigs();
const newWorld = worlds();

function setUp(oauth?: object) {
  const world = newWorld();
  const record = join(world.root, "calls");
  const mail = startProtectedMail(record);
  world.settings({ mcpServers: { mail: { url: mail.url, oauth } } });
  const session = (url = mail.url) => newRig(world.home).open({ mail: { url } });
  const folder = join(world.home, ".config/divisi/mcp-logins");
  const files = () => [...new Bun.Glob("*.json").scanSync({ cwd: folder, absolute: true })];
  return { world, mail, record, session, files, [Symbol.dispose]: mail[Symbol.dispose] };
}

/** Plays the browser. */
async function logIn(world: World, browse = (page: URL): Promise<unknown> => fetch(page)) {
  const child = Bun.spawn([DIVISI, "mcp", "login", "mail"], { cwd: world.repo, env: world.env, stderr: "pipe" });
  let stdout = "";
  let page: string | undefined;
  for await (const chunk of child.stdout) {
    stdout += Buffer.from(chunk);
    if (page) continue;
    page = /^(http\S+)\n/m.exec(stdout)?.[1];
    if (page) await browse(new URL(page));
  }
  return { code: await child.exited, stdout, stderr: await child.stderr.text(), page };
}

test("a session names the login command, and works once that has run, until logout", async () => {
  using setup = setUp();
  const { world, mail, record, files } = setup;
  const rig = setup.session();
  expect(await failureOf(rig.tools("mail"))).toEndWith("needs a login. Run: divisi mcp login mail");
  expect(mail.clients.size).toBe(0);

  const run = await logIn(world);
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining("Logged in to mail.") });
  expect(new URL(run.page!).searchParams.get("scope")).toBe("mail");
  expect(files().map((file) => fs.statSync(file).mode & 0o777)).toEqual([0o600]);
  await rig.call("mail", "summary");
  expect(callsIn(record).map(({ token }) => token)).toEqual([...mail.accessTokens]);
  expect(Object.values(rig.servers.secrets())).toEqual([...mail.accessTokens, ...mail.refreshTokens]);

  await world.ok(["mcp", "logout", "mail"]);
  expect(files()).toEqual([]);
  expect(await failureOf(rig.call("mail", "summary"))).toContain("divisi mcp login mail");
});

test("a callback with the wrong state is turned away, and the login goes on", async () => {
  using setup = setUp();
  const run = await logIn(setup.world, async (page) => {
    expect((await fetch(`${page.searchParams.get("redirect_uri")}?code=planted&state=other`)).status).toBe(400);
    expect(await (await fetch(page)).text()).toContain("go back to Divisi");
  });
  expect(run.code).toBe(0);
});

test("a configured client is used without registering, also to refresh", async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: settings name variables this way
  using setup = setUp({ clientId: "ours", clientSecret: "${SECRET}" });
  const { world, mail } = setup;
  mail.metadata = { registration_endpoint: undefined };
  mail.clients.set("ours", { secret: "hush" });
  world.env.SECRET = "hush";
  expect((await logIn(world)).code).toBe(0);
  mail.accessTokens.clear();
  expect((await setup.session().call("mail", "summary")).isError).toBe(false);
  expect([mail.clients.size, mail.refreshes]).toEqual([1, 1]);
});

test.each([
  [{ denies: true }, "access_denied"],
  [{ metadata: { registration_endpoint: undefined } }, '"clientId"'],
  [{ metadata: { authorization_endpoint: "file:///tmp/page" } }, "not an https address"],
  [{ resource: "https://other.invalid/mcp" }, "a token for another server"],
])("a login that cannot succeed says why and keeps the earlier one: %j", async (change, reason) => {
  using setup = setUp();
  await logIn(setup.world);
  Object.assign(setup.mail, change);
  const run = await logIn(setup.world);
  expect(run.code).not.toBe(0);
  expect(run.stderr).toContain(reason);
  expect((await setup.session().call("mail", "summary")).isError).toBe(false);
});

test("parallel calls and processes that meet an expired token refresh once", async () => {
  using setup = setUp();
  const { world, mail, record } = setup;
  await logIn(world);
  const rig = setup.session();
  await rig.tools("mail");
  mail.accessTokens.clear();
  mail.refusals = 0;
  // The refresh is held until all five calls and three processes have been turned away.
  mail.beforeRefresh = () => eventually(() => mail.refusals >= 8).then(() => undefined);
  const [results, lists] = await Promise.all([
    Promise.all([1, 2, 3, 4, 5].map(() => rig.call("mail", "summary"))),
    Promise.all([1, 2, 3].map(() => world.json(["mcp", "list"]))),
  ]);
  expect(results.filter(({ isError }) => !isError)).toHaveLength(5);
  expect(lists.flat().map(({ status }) => status)).toEqual(["connected", "connected", "connected"]);
  expect(mail.refreshes).toBe(1);
  expect(callsIn(record)).toHaveLength(5);
});

test("a token known to have expired is renewed before it is sent", async () => {
  using setup = setUp();
  const { world, mail } = setup;
  mail.expiresIn = 0.001;
  await logIn(world);
  Object.assign(mail, { expiresIn: 3600, refusals: 0 });
  mail.accessTokens.clear();
  await setup.session().call("mail", "summary");
  expect([mail.refreshes, mail.refusals]).toEqual([1, 0]);
});

test("a failure of the network or the login service never erases the login", async () => {
  using setup = setUp();
  const { world, mail, files } = setup;
  await logIn(world);
  const stored = fs.readFileSync(files()[0]!, "utf8");
  const rig = setup.session();
  mail.accessTokens.clear();
  await mail.goOffline();
  expect(await failureOf(rig.call("mail", "summary"))).toMatch(/could not be reached.*The login is kept/);
  mail.goOnline();
  mail.beforeRefresh = async () => new Response("<html>Bad gateway</html>", { status: 502 });
  expect(await failureOf(rig.call("mail", "summary"))).toContain("The login is kept");
  expect(fs.readFileSync(files()[0]!, "utf8")).toBe(stored);
  mail.beforeRefresh = async () => undefined;
  expect((await rig.call("mail", "summary")).isError).toBe(false);
  expect(fs.statSync(files()[0]!).mode & 0o777).toBe(0o600);
});

test("a revoked or damaged login asks for a new one", async () => {
  using setup = setUp();
  const { world, mail, files } = setup;
  await logIn(world);
  mail.accessTokens.clear();
  mail.refreshTokens.clear();
  expect(await failureOf(setup.session().tools("mail"))).toMatch(/revoked.*divisi mcp login mail/);
  fs.writeFileSync(files()[0]!, "{");
  expect(await failureOf(setup.session().tools("mail"))).toContain("needs a login");
  expect((await logIn(world)).code).toBe(0);
});

test("a login goes neither to another URL of the same name nor with a grant's credential", async () => {
  using setup = setUp();
  await logIn(setup.world);
  expect(await failureOf(setup.session(`${setup.mail.url}/other`).tools("mail"))).toContain("needs a login");
  const rig = setup.session();
  const granted = rig.caller("child", { headers: { "X-Key": "narrow" } });
  expect(await failureOf(rig.tools("mail", granted))).toContain("refused its credential");
});
