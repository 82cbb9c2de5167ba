/**
 * Remakes the pictures in docs/images from the real program: `sh bin/bun test/web/screenshots.ts`.
 * Given a folder, it writes every view there instead, at both sizes and in both themes.
 */
import { join } from "node:path";
import { CHECKOUT, World } from "../support/world.ts";
import { button, launch, openTab, sees, visit } from "./browser.ts";
import { commentOnLine, PROJECT, startShowcase, tour } from "./showcase.ts";

const PACE_MS = 900;

const folder = process.argv[2];
const world = new World(PROJECT);
const browser = await launch();
try {
  const { ownerUrl, watchUrl } = await startShowcase(world, PACE_MS);
  const { page: desktop } = await visit(browser, ownerUrl, "Owner");
  const { page: phone } = await visit(browser, watchUrl, "Reviewer", "phone");
  await sees(desktop, "Orders and the docs have landed");
  await commentOnLine(phone, "added line 8", "Two retries at once could both miss this. Can the key be unique?");
  await button(phone, "Chat").click();
  await button(phone, "Ask for control").click();
  await sees(desktop, "asks for control");
  if (folder) {
    for (const [size, page] of Object.entries({ phone, desktop }))
      await tour(page, async (view) => {
        for (const colorScheme of ["light", "dark"] as const) {
          await page.emulateMedia({ colorScheme });
          await page.screenshot({ path: join(folder, `${size}-${colorScheme}-${view}.png`), scale: "css" });
        }
      });
  } else {
    await desktop.screenshot({ path: join(CHECKOUT, "docs/images/share-desktop.png") });
    await button(desktop, "Grant").click();
    await phone.emulateMedia({ colorScheme: "dark" });

    await openTab(phone, "Changes");
    await button(phone, "Forward to").scrollIntoViewIfNeeded();
    await phone.screenshot({ path: join(CHECKOUT, "docs/images/share-phone.png") });
  }
} finally {
  await browser.close();
  await world.destroy();
}
