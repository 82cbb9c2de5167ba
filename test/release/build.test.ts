/** The checks that scripts/release.ts makes. A real build is too slow and too large for the suite. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { expectPlatform, type PlatformName, withSoundSignature } from "../../scripts/release/executable.ts";
import { installerFor } from "../../scripts/release/files.ts";
import { pinOf } from "../../scripts/release/pinned.ts";

const X64 = 0x1000007;
const ARM64 = 0x100000c;
const PAGE_BYTES = 4096;
/** The last page is partial, as it is in a real program. */
const CODE_BYTES = PAGE_BYTES + 160;
const SIGNATURE_BYTES = 20 + 44 + 2 * 32;

function words(order: "LE" | "BE", ...values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes[`writeUInt32${order}`](value, 4 * index);
  return bytes;
}

/** A Mach-O file whose second page is __LINKEDIT. */
function machO(cpu: number, isSigned: boolean): Buffer {
  const linkEditBytes = CODE_BYTES - PAGE_BYTES + (isSigned ? SIGNATURE_BYTES : 0);
  const commands = [
    words("LE", 0xfeedfacf, cpu, 0, 2, isSigned ? 2 : 1, isSigned ? 88 : 72, 0, 0, 0x19, 72),
    Buffer.from("__LINKEDIT".padEnd(16, "\0")),
    words("LE", 0, 0, PAGE_BYTES, 0, PAGE_BYTES, 0, linkEditBytes, 0, 1, 1, 0, 0),
    isSigned ? words("LE", 0x1d, 16, CODE_BYTES, SIGNATURE_BYTES) : words("LE"),
  ];
  const code = Buffer.concat(commands, CODE_BYTES);
  if (!isSigned) return code;
  const pages = [code.subarray(0, PAGE_BYTES), code.subarray(PAGE_BYTES)];
  return Buffer.concat([
    code,
    words("BE", 0xfade0cc0, SIGNATURE_BYTES, 1, 0, 20),
    words("BE", 0xfade0c02, SIGNATURE_BYTES - 20, 0x20001, 2, 44, 0, 0, 2, CODE_BYTES, 0x2002000c, 0),
    ...pages.map((page) => Buffer.from(Bun.SHA256.hash(page, "hex"), "hex")),
  ]);
}

function changed(program: Buffer): Buffer {
  return Buffer.from(program).fill(1, CODE_BYTES - 1, CODE_BYTES);
}

test("a program for another platform is refused", () => {
  expectPlatform(readFileSync(process.execPath), `${process.platform}-${process.arch}` as PlatformName, "Bun");
  expectPlatform(machO(ARM64, true), "darwin-arm64", "It");
  expect(() => expectPlatform(machO(X64, true), "linux-x64", "It")).toThrow("but is for darwin-x64");
  expect(() => expectPlatform(Buffer.from("#!/bin/sh"), "linux-x64", "It")).toThrow("an unknown platform");
});

test("a signature that matches is kept", () => {
  for (const cpu of [X64, ARM64]) expect(withSoundSignature(machO(cpu, true))).toEqual(machO(cpu, true));
});

test("a stale signature is removed on x64", () => {
  expect(withSoundSignature(changed(machO(X64, true)))).toEqual(changed(machO(X64, false)));
});

test("a stale, cut or missing signature stops the release on arm64", () => {
  for (const program of [changed(machO(ARM64, true)), machO(ARM64, true).subarray(0, -1), machO(ARM64, false)])
    expect(() => withSoundSignature(program)).toThrow("macOS would kill it");
});

test("a package that the lock file does not pin is refused", () => {
  expect(pinOf("@oven/bun-darwin-x64").version).toBe(Bun.version);
  expect(() => pinOf("@oven/bun-windows-x64")).toThrow("does not pin");
});

test("an address that the shell could misread is not put in install.sh", () => {
  for (const url of ["", "dist/release", "https://example.invalid/it's", "https://example.invalid/$&"])
    expect(() => installerFor(url)).toThrow("not a plain http(s) address");
});
