/** What a slash command may act on. */
import type { Composer } from "../prompt/composer.ts";
import type { Turns } from "../turns.ts";
import type { Ui } from "../ui.ts";

/** What is to become of the session once the interface has left. */
export type Wish = "detach" | "share";

export interface CommandContext {
  ui: Ui;
  composer: Composer;
  turns: Turns;
  leave(wish?: Wish): Promise<void>;
}
