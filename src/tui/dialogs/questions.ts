import type { Notification } from "../../protocol/notifications.ts";
import { LEAD } from "../../protocol/team.ts";
import type { UserInputRequest } from "../../protocol/view.ts";
import { safe, wrap } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import { askApproval, askerOf } from "./approvals.ts";
import { pick } from "./dialogs.ts";

/** What a dialog needs besides its question and options. */
const DIALOG_ROWS = 10;

interface Open {
  asker: string;
  settled: AbortController;
  /** Resolves with what the user had typed, if it was withdrawn meanwhile. */
  show(sessionId: string, signal: AbortSignal): Promise<string | undefined>;
}

async function askQuestion(
  ui: Ui,
  sessionId: string,
  { userInputId, questions: [asked] }: UserInputRequest,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!asked) return undefined;
  const { screen, conversation, client } = ui;
  // The dialog cuts what does not fit, and the scrollback has room for all of it.
  const rowsNeeded = wrap(safe(asked.question), screen.width, " ").length + asked.options.length + DIALOG_ROWS;
  if (rowsNeeded > screen.rows) conversation.say(asked.question);
  const answer = await pick<{ selectedLabel?: string; freeText?: string }>(ui, {
    title: `${asked.header === LEAD ? "The lead" : asked.header} asks`,
    text: asked.question,
    choices: asked.options.map(({ label }) => ({ value: { selectedLabel: label }, label })),
    own: {
      placeholder: asked.options.length > 0 ? "or type your own answer" : "your answer",
      toValue: (freeText) => ({ freeText }),
    },
    cancelHint: "let it decide",
    signal,
  });
  if (signal.aborted) return answer?.freeText;
  if (answer)
    await client.command("userInput/answer", {
      sessionId,
      userInputId,
      answers: [{ questionId: asked.id, ...answer }],
    });
  else await client.command("userInput/cancel", { sessionId, userInputId });
  return undefined;
}

/** What agents have asked the user, approvals included. They are shown one at a time. */
export class Questions {
  readonly #ui: Ui;
  readonly #open = new Map<string, Open>();
  readonly #keep: (text: string) => void;
  #isShowing = false;

  /** `keep` takes an answer that was being typed when its question was withdrawn. */
  constructor(ui: Ui, keep: (text: string) => void) {
    this.#ui = ui;
    this.#keep = keep;
  }

  get isShowing(): boolean {
    return this.#isShowing;
  }

  /** Who is waiting for an answer that is not on screen. */
  get waiting(): string | undefined {
    return this.#isShowing ? undefined : this.#next?.[1].asker;
  }

  /** The owner can always answer an approval, and otherwise only the driver is asked. */
  get #next(): [key: string, open: Open] | undefined {
    const { isDriver, isOwner } = this.#ui;
    return this.#open.entries().find(([key]) => isDriver || (isOwner && key.startsWith("approval")));
  }

  apply({ method, params }: Notification): void {
    const ui = this.#ui;
    if (method === "userInput/requested")
      this.#add(`question ${params.userInputId}`, params.questions[0]?.header ?? LEAD, (id, signal) =>
        askQuestion(ui, id, params, signal),
      );
    else if (method === "approval/requested")
      this.#add(`approval ${params.approvalId}`, askerOf(params), (id, signal) => askApproval(ui, id, params, signal));
    else if (method === "userInput/settled") this.#remove(`question ${params.userInputId}`);
    else if (method === "approval/resolved") this.#remove(`approval ${params.approvalId}`);
  }

  async showNext(): Promise<void> {
    const { sessionId } = this.#ui;
    const [key, next] = this.#next ?? [];
    if (this.#isShowing || !key || !next || !sessionId) return;
    this.#isShowing = true;
    try {
      const typed = await next.show(sessionId, next.settled.signal);
      if (typed) this.#keep(typed);
    } finally {
      this.#open.delete(key);
      this.#isShowing = false;
      this.#ui.screen.refresh();
    }
  }

  #add(key: string, asker: string, show: Open["show"]): void {
    if (this.#open.has(key)) return;
    this.#open.set(key, { asker, show, settled: new AbortController() });
    this.#ui.screen.bell();
  }

  #remove(key: string): void {
    this.#open.get(key)?.settled.abort();
    this.#open.delete(key);
  }
}
