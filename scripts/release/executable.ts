/** Reads ELF and Mach-O headers, since the machine that builds a release can run only one of its binaries. */
import { Failure } from "../../src/base/errors.ts";

export type PlatformName = `${"linux" | "darwin"}-${"x64" | "arm64"}`;

const ELF_MAGIC = 0x464c457f;
const ELF_MACHINES: Record<number, PlatformName> = { 62: "linux-x64", 183: "linux-arm64" };
const MACHO_MAGIC = 0xfeedfacf;
const MACHO_CPUS = new Map<number, PlatformName>([
  [0x1000007, "darwin-x64"],
  [0x100000c, "darwin-arm64"],
]);
const LC_SEGMENT_64 = 0x19;
const LC_CODE_SIGNATURE = 0x1d;
const CODE_DIRECTORY_MAGIC = 0xfade0c02;
const HASH_TYPE_SHA256 = 2;

// Where each field lies in its structure, as in Apple's loader.h and cs_blobs.h. Signatures are big-endian.
const HEADER = { cpu: 4, commandCount: 16, commandBytes: 20, end: 32 };
const COMMAND = { size: 4, dataOffset: 8, dataSize: 12 };
const SEGMENT = { name: 8, fileOffset: 40, fileSize: 48 };
const SUPERBLOB = { count: 8, firstOffset: 16, entryBytes: 8 };
const DIRECTORY = { hashOffset: 16, pageCount: 28, codeLimit: 32, hashSize: 36, hashType: 37, pageShift: 39 };

function platformOf(program: Buffer): PlatformName | undefined {
  if (program.length < HEADER.end) return undefined;
  const magic = program.readUInt32LE(0);
  if (magic === ELF_MAGIC) return ELF_MACHINES[program.readUInt16LE(18)];
  return magic === MACHO_MAGIC ? MACHO_CPUS.get(program.readUInt32LE(HEADER.cpu)) : undefined;
}

export function expectPlatform(program: Buffer, platform: PlatformName, what: string): void {
  const found = platformOf(program) ?? "an unknown platform";
  if (found !== platform)
    throw new Failure("failed", `${what} should be for ${platform}, but is for ${found}. See scripts/release.ts.`);
}

/** Views, so that writing to one changes the program. */
function loadCommands(program: Buffer): Buffer[] {
  let offset = HEADER.end;
  return Array.from({ length: program.readUInt32LE(HEADER.commandCount) }, () => {
    const start = offset;
    offset += program.readUInt32LE(start + COMMAND.size);
    return program.subarray(start, offset);
  });
}

function hashesMatch(code: Buffer, directory: Buffer): boolean {
  const pageBytes = 2 ** directory.readUInt8(DIRECTORY.pageShift);
  const hashBytes = directory.readUInt8(DIRECTORY.hashSize);
  const pageCount = directory.readUInt32BE(DIRECTORY.pageCount);
  if (directory.readUInt32BE(DIRECTORY.codeLimit) !== code.length) return false;
  if (pageCount !== Math.ceil(code.length / pageBytes)) return false;
  const hashes = directory.subarray(directory.readUInt32BE(DIRECTORY.hashOffset));
  for (let page = 0; page < pageCount; page++) {
    const hash = Bun.SHA256.hash(code.subarray(page * pageBytes, (page + 1) * pageBytes), "hex");
    if (hash !== hashes.toString("hex", page * hashBytes, (page + 1) * hashBytes)) return false;
  }
  return true;
}

/** Whether the signature ends the file and has the hash of every page before it. */
function isSealed(program: Buffer, command: Buffer): boolean {
  const start = command.readUInt32LE(COMMAND.dataOffset);
  if (start + command.readUInt32LE(COMMAND.dataSize) !== program.length) return false;
  const signature = program.subarray(start);
  const blobs = Array.from({ length: signature.readUInt32BE(SUPERBLOB.count) }, (_, index) =>
    signature.subarray(signature.readUInt32BE(SUPERBLOB.firstOffset + index * SUPERBLOB.entryBytes)),
  );
  const directory = blobs.find(
    (blob) => blob.readUInt32BE(0) === CODE_DIRECTORY_MAGIC && blob[DIRECTORY.hashType] === HASH_TYPE_SHA256,
  );
  return directory !== undefined && hashesMatch(program.subarray(0, start), directory);
}

/** The signature is the last load command, and the end of the last segment. */
function withoutSignature(signed: Buffer): Buffer {
  const program = Buffer.from(signed);
  const commands = loadCommands(program);
  const last = commands.at(-1);
  const linkEdit = commands.find(
    (command) => command.readUInt32LE(0) === LC_SEGMENT_64 && command.indexOf("__LINKEDIT\0") === SEGMENT.name,
  );
  if (!linkEdit || last?.readUInt32LE(0) !== LC_CODE_SIGNATURE)
    throw new Failure("failed", "The darwin-x64 binary has an unfamiliar layout. Pin another version of Bun.");
  const end = last.readUInt32LE(COMMAND.dataOffset);
  linkEdit.writeBigUInt64LE(BigInt(end) - linkEdit.readBigUInt64LE(SEGMENT.fileOffset), SEGMENT.fileSize);
  program.writeUInt32LE(commands.length - 1, HEADER.commandCount);
  program.writeUInt32LE(program.readUInt32LE(HEADER.commandBytes) - last.length, HEADER.commandBytes);
  last.fill(0);
  return program.subarray(0, end);
}

/**
 * macOS may kill a program whose signature does not match. On arm64 it demands one, and Bun signs ad hoc, though some
 * versions did so wrongly. On x64 it needs none, but Bun leaves the bare runtime's, which no longer matches.
 */
export function withSoundSignature(program: Buffer): Buffer {
  const command = loadCommands(program).find((each) => each.readUInt32LE(0) === LC_CODE_SIGNATURE);
  if (command && isSealed(program, command)) return program;
  if (platformOf(program) === "darwin-x64") return command ? withoutSignature(program) : program;
  throw new Failure(
    "failed",
    "The darwin-arm64 binary has no valid signature, so macOS would kill it. Pin a version of Bun that signs it.",
  );
}
