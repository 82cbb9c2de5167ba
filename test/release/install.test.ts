import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { installerFor, writeSums } from "../../scripts/release/files.ts";
import { type Site, sites } from "./site.ts";

const newSite = sites();
const ASSET = "divisi-linux-x64.gz";

function edit(site: Site, name: string, change: (bytes: Buffer) => Uint8Array | string): void {
  fs.writeFileSync(join(site.release, name), change(fs.readFileSync(join(site.release, name))));
}

describe("installing", () => {
  test("puts the binary in ~/.local/bin, and says what to do next", async () => {
    const site = newSite();
    const { code, said } = await site.install();
    expect(code).toBe(0);
    expect(site.installed()).toBe("1.0.0 linux-x64");
    expect(fs.statSync(site.target).mode & 0o777).toBe(0o755);
    expect(site.litter()).toEqual([]);
    expect(said).toContain(`export PATH='${dirname(site.target)}':"$PATH"`);
    expect(said).toContain("divisi doctor");
    expect(said).not.toContain("host stop");
  });

  test.each([
    ["Linux", "aarch64", "0", "linux-arm64"],
    ["Darwin", "arm64", "0", "darwin-arm64"],
    ["Darwin", "x86_64", "0", "darwin-x64"],
    ["Darwin", "x86_64", "1", "darwin-arm64"],
  ])("on %s %s, with Rosetta at %s, picks %s", async (system, machine, translated, platform) => {
    const site = newSite();
    site.pretend(system, machine);
    site.provide("sysctl", `echo ${translated}`);
    await site.install();
    expect(site.installed()).toBe(`1.0.0 ${platform}`);
  });

  test.each(["my tools/it's $here", "~/my tools"])("into %s gives a PATH line that works", async (folder) => {
    const site = newSite();
    const { said } = await site.install({ args: ["--dir", folder] });
    const pasted = Bun.spawnSync(["/bin/sh", "-c", `${said.match(/export PATH.*/)![0]}; command -v divisi`], {
      env: { PATH: site.tools },
    });
    expect(pasted.stdout.toString().trim()).toBe(join(site.home, folder.replace("~/", ""), "divisi"));
  });

  test("mentions PATH only if divisi would not be found, or another would", async () => {
    const site = newSite();
    const env = { PATH: `${site.tools}:${dirname(site.target)}` };
    expect((await site.install({ env })).said).not.toContain("PATH");
    site.provide("divisi", "true");
    expect((await site.install({ env })).said).toContain(`comes first on your PATH: ${site.tools}/divisi`);
  });

  test("takes a flag over a variable, and a variable over the published address", async () => {
    const site = newSite();
    const script = installerFor(`${site.url}/gone`);
    const env = { DIVISI_RELEASE_URL: `${site.url}/`, DIVISI_INSTALL_DIR: join(site.home, "a") };
    await site.install({ script, env });
    expect(site.installed(join(site.home, "a/divisi"))).toBe("1.0.0 linux-x64");
    site.requests.length = 0;
    await site.install({ script, env, args: ["--from", `file://${site.release}`, "--dir", "b"] });
    expect(site.installed(join(site.home, "b/divisi"))).toBe("1.0.0 linux-x64");
    expect(site.requests).toEqual([]);
  });

  test("follows a redirect", async () => {
    const site = newSite();
    fs.renameSync(join(site.release, ASSET), join(site.release, "moved"));
    site.answers.set(ASSET, () => Response.redirect(`${site.url}/moved`));
    expect((await site.install()).code).toBe(0);
  });

  test.skipIf(!Bun.which("wget") || !Bun.which("shasum"))("makes do with wget and shasum", async () => {
    const site = newSite();
    for (const name of ["curl", "sha256sum"]) site.withhold(name);
    for (const name of ["wget", "shasum"]) site.provide(name);
    expect((await site.install()).code).toBe(0);
    fs.rmSync(join(site.release, ASSET));
    expect((await site.install()).said).toContain("Could not download");
  });
});

describe("upgrading", () => {
  async function readyToUpgrade(): Promise<Site> {
    const site = newSite();
    await site.install();
    site.publish("2.0.0");
    return site;
  }

  test("replaces the file, and does not write into the one that may be running", async () => {
    const site = await readyToUpgrade();
    const running = join(site.root, "running");
    fs.linkSync(site.target, running);
    expect((await site.install()).said).toContain("divisi host stop");
    expect([site.installed(), site.installed(running)]).toEqual(["2.0.0 linux-x64", "1.0.0 linux-x64"]);
    expect(site.litter()).toEqual([]);
  });

  const other = Bun.gzipSync("#!/bin/sh\necho other\n");
  test.each<[string, (site: Site) => void, string]>([
    ["a binary with other content", (site) => edit(site, ASSET, () => other), "has checksum"],
    ["a truncated binary", (site) => edit(site, ASSET, (bytes) => bytes.subarray(0, 20)), "has checksum"],
    ["a 404 for the binary", (site) => fs.rmSync(join(site.release, ASSET)), "Could not download"],
    ["a 404 for the sums", (site) => fs.rmSync(join(site.release, "SHA256SUMS")), "Could not download"],
    ["a missing sum", (site) => edit(site, "SHA256SUMS", (sums) => `${sums}`.replace(ASSET, "$&.old")), "no checksum"],
    ["a web page for the sums", (site) => edit(site, "SHA256SUMS", () => "<h1>Sign in</h1>"), "no checksum"],
    ["a binary that does not run", (site) => site.publish("2.0.0", "exit 1"), "does not run here"],
    ["a binary that says nothing", (site) => site.publish("2.0.0", ""), "does not run here"],
    ["no checksum program", (site) => ["sha256sum", "shasum"].map((name) => site.withhold(name)), "Neither sha256sum"],
    ["no downloader", (site) => site.withhold("curl"), "Neither curl"],
    ["a failed rename", (site) => site.provide("mv", "exit 1"), "Could not replace"],
    [
      "a broken archive with the right sum",
      (site) => {
        edit(site, ASSET, (bytes) => bytes.subarray(0, -4));
        writeSums(site.release);
      },
      "Could not unpack",
    ],
  ])("keeps the old version after %s", async (_, spoil, cause) => {
    const site = await readyToUpgrade();
    spoil(site);
    expect(await site.install()).toEqual({ code: 1, said: expect.stringContaining(cause) });
    expect(site.installed()).toBe("1.0.0 linux-x64");
    expect(site.litter()).toEqual([]);
  });

  test("keeps it when the connection drops midway", async () => {
    const site = await readyToUpgrade();
    const reply = "HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\npart";
    using dropper = Bun.listen({
      hostname: "127.0.0.1",
      port: 0,
      socket: { data: (socket) => void socket.end(reply) },
    });
    site.answers.set(ASSET, () => Response.redirect(`http://127.0.0.1:${dropper.port}/`));
    expect(await site.install()).toEqual({ code: 1, said: expect.stringContaining("Could not download") });
    expect(site.installed()).toBe("1.0.0 linux-x64");
    expect(site.litter()).toEqual([]);
  });

  test("keeps it when interrupted", async () => {
    const site = await readyToUpgrade();
    const { pid, done } = site.start();
    site.answers.set(ASSET, async () => {
      process.kill(-pid, "SIGINT");
      await done;
      return new Response();
    });
    expect((await done).code).toBe(130);
    expect(site.installed()).toBe("1.0.0 linux-x64");
    expect(site.litter()).toEqual([]);
  });
});

describe("nothing is downloaded or written", () => {
  function expectUntouched(site: Site): void {
    expect([...site.requests, ...fs.readdirSync(site.home)]).toEqual([]);
  }

  test.each([
    ["MINGW64_NT-10.0", "x86_64", "GNU libc", "WSL2"],
    ["FreeBSD", "amd64", "", "no binary for FreeBSD"],
    ["Linux", "riscv64", "GNU libc", "no binary for riscv64"],
    ["Linux", "x86_64", "musl libc", "has musl"],
  ])("on %s %s %s", async (system, machine, libc, cause) => {
    const site = newSite();
    site.pretend(system, machine);
    site.provide("ldd", `echo ${libc} >&2; exit 1`);
    expect(await site.install()).toEqual({ code: 1, said: expect.stringContaining(cause) });
    expectUntouched(site);
  });

  test.each([
    ["", 2, "Pass --from URL"],
    ["--dir", 2, "needs a value"],
    ["--from dist/release", 2, "not an address"],
    ["--force", 2, "not an option"],
    ["--help", 0, "Usage"],
  ])("by the repository's own copy, given %p", async (args, code, cause) => {
    const site = newSite();
    const outcome = await site.install({ script: installerFor(undefined), args: args.split(" ").filter(Boolean) });
    expect(outcome).toEqual({ code, said: expect.stringContaining(cause) });
    expectUntouched(site);
  });

  test("if a folder has the binary's name", async () => {
    const site = newSite();
    fs.mkdirSync(join(site.root, "divisi"));
    expect((await site.install({ args: ["--dir", site.root] })).said).toContain("is a folder");
    expectUntouched(site);
  });

  test("by a script that was cut short", async () => {
    const site = newSite();
    const script = installerFor(site.url).trimEnd();
    for (const cut of [1, 2, 8, 500, 3000]) await site.install({ script: script.slice(0, -cut) });
    expectUntouched(site);
  });
});
