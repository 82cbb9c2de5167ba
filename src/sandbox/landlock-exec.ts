/** Landlock binds the process that asks for it, so a script asks and then becomes the command. */
import type { Environment } from "../base/paths.ts";
import { runtimeCommand } from "./runtime.ts";

export interface Ruleset {
  read: string[];
  write: string[];
  /** Ranges of TCP ports that can be connected to, ends included. */
  ports: [first: number, last: number][];
}

/** Linux refuses an argument of over 128 KB, and a character takes up to three bytes. */
const PIECE_CHARS = 32_000;
/** The runtime would act on these before the script has confined it. */
const RUNTIME_VARIABLE = /^(BUN_|NODE_OPTIONS$|NODE_CHANNEL_)/;

/** The numbers are those of linux/landlock.h, and the same on x86-64 and arm64. With no command it prints the ABI. */
const SCRIPT = `
const { dlopen, ptr } = require("bun:ffi");
const args = process.argv.slice(1);
const end = args.indexOf("run");
const { read, write, ports, restore } = JSON.parse(args.slice(0, end).map((piece) => piece.slice(1)).join(""));
const command = args.slice(end + 1);
const long = (count) => ({ args: Array(count).fill("i64"), returns: "i32" });
const libc = dlopen("libc.so.6", {
  syscall: long(5), prctl: long(5), open: long(2), close: long(1), signal: long(2),
  setenv: long(3), unsetenv: long(1), execvp: long(2), perror: long(1),
}).symbols;
const kept = [];
// A small array may be moved, until it has been asked for its buffer.
const address = (data) => (kept.push(data.buffer, data), ptr(data));
const text = (string) => address(Buffer.from(string + "\\0"));
const must = (result, what) => result >= 0 ? result : (libc.perror(text("divisi: " + what)), process.exit(126));
const [CREATE, ADD, RESTRICT] = [444, 445, 446];
const abi = must(libc.syscall(CREATE, 0, 0, 1, 0), "Landlock is not available");
const since = (version, bits) => (abi >= version ? bits : 0);
const [WRITE_FILE, READ_FILE, MAKE_DEVICE, TCP_CONNECT, UDP_SEND] = [2, 4, (1 << 6) | (1 << 11), 2, 8];
const [truncate, unixSocket] = [since(3, 1 << 14), since(9, 1 << 16)];
const onFiles = WRITE_FILE | READ_FILE | truncate | unixSocket;
const all = onFiles | 0x1ff0 | since(2, 1 << 13);
const handled = [all, since(4, TCP_CONNECT) | since(10, UDP_SEND), since(6, 3)];
const ruleset = must(libc.syscall(CREATE, address(new BigUint64Array(handled.map(BigInt))), 24, 0, 0), "Landlock ruleset");
const rule = new Uint32Array(4);
const ruleAddress = address(rule);
const add = (kind, rights, object) => ((rule[0] = rights), (rule[2] = object), libc.syscall(ADD, ruleset, kind, ruleAddress, 0));
const O_PATH_NOFOLLOW = 0o10000000 | (process.arch === "arm64" ? 0o100000 : 0o400000);
for (const [paths, rights] of [[read, READ_FILE], [write, all & ~MAKE_DEVICE]]) {
  for (const path of paths) {
    const fd = libc.open(text(path), O_PATH_NOFOLLOW);
    if (fd < 0) continue;
    if (add(1, rights, fd) < 0) add(1, rights & onFiles, fd);
    libc.close(fd);
  }
}
for (const [first, last] of abi >= 4 ? ports : []) for (let port = first; port <= last; port++) add(2, TCP_CONNECT, port);
must(libc.prctl(38, 1, 0, 0, 0), "no_new_privs");
must(libc.syscall(RESTRICT, ruleset, 0, 0, 0), "Landlock");
if (command.length === 0) console.log(String(abi)), process.exit();
libc.unsetenv(text("BUN_BE_BUN"));
for (const [name, value] of restore) libc.setenv(text(name), text(value), 1);
for (const ignoredByRuntime of [13, 25]) libc.signal(ignoredByRuntime, 0);
const argv = new BigUint64Array([...command.map(text), 0].map(BigInt));
must(libc.execvp(argv[0], address(argv)), command[0]);`;

/** The arguments to put before a command that has the environment `env`. */
export function restrictCommand(ruleset: Ruleset, env: Environment): string[] {
  const restore = Object.entries(env).filter(([name]) => RUNTIME_VARIABLE.test(name));
  const json = JSON.stringify({ ...ruleset, restore });
  const pieces = json.match(new RegExp(`.{1,${PIECE_CHARS}}`, "gsu")) ?? [];
  return [
    ...["/usr/bin/env", ...restore.flatMap(([name]) => ["-u", name]), "BUN_BE_BUN=1"],
    ...runtimeCommand(SCRIPT),
    ...["--", ...pieces.map((piece) => `+${piece}`), "run"],
  ];
}
