/** Writes dist/divisi, or the path that is given, for this platform. */
import { join } from "node:path";
import { buildBinary, ROOT } from "./binary.ts";

const outfile = process.argv[2] ?? join(ROOT, "dist/divisi");
await buildBinary(outfile);
console.log(outfile);
