/** A process that only records. See `Home.spawnWriter`. */
import { writeSync } from "node:fs";
import { openTrail } from "../../src/audit/trail.ts";
import { messageOf } from "../../src/base/errors.ts";
import { foldersFor } from "../../src/base/paths.ts";

const [session = "", count, collector] = process.argv.slice(2);
const settings = collector ? { collector } : undefined;
const trail = openTrail({ folders: foldersFor(process.env), settings, env: {}, version: "1.2.3", warn: console.error });
try {
  for (let call = 1; call <= Number(count); call++) {
    await trail.record({
      session,
      agent: "lead",
      kind: "command",
      subject: "git",
      decision: "allow",
      rule: "mode",
      call,
    });
    writeSync(1, ".");
    await Bun.sleep(1);
  }
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
await trail.close();
