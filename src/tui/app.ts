/** The terminal interface. It knows a session only through the protocol. */

import { matchesKey } from "@earendil-works/pi-tui";
import type { Client } from "../protocol/client.ts";
import type { Notification } from "../protocol/notifications.ts";
import { LEAD } from "../protocol/team.ts";
import { showAgent } from "./agents/agent-screen.ts";
import { showCentre } from "./agents/centre.ts";
import { renderStrip } from "./agents/members.ts";
import { COMMANDS, runCommand } from "./commands/commands.ts";
import { onRoomChanged } from "./commands/company.ts";
import type { Wish } from "./commands/context.ts";
import { rewind } from "./commands/rewind.ts";
import { pickSession, resume } from "./commands/sessions.ts";
import { ownCommands } from "./commands/skills.ts";
import { changeGoal } from "./commands/team.ts";
import { askForTrust, logIn } from "./dialogs/first-run.ts";
import { Questions } from "./dialogs/questions.ts";
import { type Frame, Screen } from "./draw/screen.ts";
import { renderActivity, renderStatus } from "./draw/status.ts";
import { bold, clip, dim, flat, magenta, red, SPINNER_MS } from "./draw/style.ts";
import { completion } from "./prompt/completion.ts";
import { Composer } from "./prompt/composer.ts";
import { Turns } from "./turns.ts";
import { Ui } from "./ui.ts";

const DOUBLE_PRESS_MS = 800;
const STRIP_ROWS_MAX = 6;
const QUEUED_ROWS_MAX = 3;

export interface AppOptions {
  client: Client;
  version: string;
  historyPath: string;
  prompt?: string;
  goal?: string;
  /** A session's id, or true to choose one. */
  resume?: string | true;
  /** Said once, under the banner. */
  welcome?: string;
  /** Only set up a model, then leave. */
  isLogin?: boolean;
  /** The session is in the background host, where it goes on after this leaves, and others may be in it. */
  isAttached?: boolean;
  /** Rejects if the session could not be moved there. */
  prepareDetach?(): Promise<void>;
}

export class App {
  readonly #options: AppOptions;
  readonly #ui: Ui;
  readonly #composer: Composer;
  readonly #turns: Turns;
  readonly #questions: Questions;
  readonly #ended = Promise.withResolvers<void>();
  /** The latest key that means more when it is pressed again. */
  #armed: { key: "escape" | "ctrl+c"; at: number } | undefined;
  #spinner: Timer | undefined;
  /** Settles when the questions of a first run have been answered. */
  #setUp: Promise<void> = Promise.resolve();
  #onDraftEmpty: (() => void) | undefined;
  /** What was entered before there was a session, and is still on its way. */
  readonly #unsent = new Set<{ text: string }>();
  /** The opening session has had something to say, as it does while a model loads. */
  #isOpeningSlow = false;
  #wish: Wish | undefined;

  constructor(options: AppOptions) {
    const screen = new Screen(
      (width, rows) => this.#frame(width, rows),
      (key) => this.#onKey(key),
    );
    this.#options = options;
    this.#ui = new Ui(options.client, screen, (each) => this.#onNotification(each), options.isAttached);
    this.#composer = new Composer(
      this.#ui,
      options.historyPath,
      completion(options.client, COMMANDS, () => ownCommands(this.#ui, COMMANDS)),
      (text, isQueued) => this.#submit(text, isQueued),
    );
    this.#turns = new Turns(this.#ui, this.#composer);
    this.#questions = new Questions(this.#ui, (text) => this.#composer.restore(text));
  }

  /** Resolves, when the user leaves, with the session that was open. `connecting` is awaited once the prompt is up. */
  async run(connecting: () => Promise<void>): Promise<{ sessionId?: string; hasModel: boolean; wish?: Wish }> {
    const ui = this.#ui;
    const { version, isLogin } = this.#options;
    const tips = ui.screen.width < 60 ? "/help" : "/help for commands · ctrl+t for agents";
    if (!isLogin) ui.screen.print([clip(` ${bold("Divisi")} ${dim(`${version} · ${tips}`)}`, ui.screen.width)]);
    ui.screen.start();
    const stopListening = ui.client.listen((notification) => ui.receive(notification));
    this.#setUp = ui.attempt(() => connecting().then(() => this.#begin()));
    await this.#ended.promise;
    stopListening();
    clearInterval(this.#spinner);
    ui.screen.stop();
    this.#composer.close();
    return { sessionId: ui.sessionId, hasModel: !!ui.environment?.model, wish: this.#wish };
  }

  quit = (): void => this.#ended.resolve();

  #leave = async (wish?: Wish): Promise<void> => {
    if (wish) await this.#options.prepareDetach?.();
    this.#wish = wish;
    this.quit();
  };

  async #begin(): Promise<void> {
    const ui = this.#ui;
    const { prompt, goal, resume: wanted, welcome, isLogin } = this.#options;
    const { model, trust, folder, problem } = await ui.loadEnvironment();
    if (isLogin) return logIn(ui).then(this.quit);
    if (welcome) ui.conversation.say(welcome);
    // The prompt is live already, and an Enter meant for it must not answer a dialog.
    if (this.#composer.text && (!model || trust === "unasked" || wanted === true)) {
      await new Promise<void>((resolve) => {
        this.#onDraftEmpty = resolve;
      });
    }
    if (!model && !problem && !wanted) await logIn(ui);
    if (trust === "unasked" && !ui.isAttached) await askForTrust(ui, folder);
    if (ui.environment?.problem && !wanted) ui.conversation.say(ui.environment.problem, red);
    try {
      const sessionId = wanted === true ? await pickSession(ui) : wanted;
      if (sessionId) await resume(ui, this.#composer, sessionId);
    } catch (error) {
      if (prompt) this.#composer.restore(prompt);
      throw error;
    }
    if (goal) await changeGoal({ ui, turns: this.#turns }, goal, prompt);
    else if (prompt) this.#submit(prompt, true);
  }

  #submit(text: string, isQueued: boolean): void {
    const ui = this.#ui;
    const acceptsPlan = this.#turns.endDraft();
    const act = async (): Promise<unknown> => {
      if (text !== "/quit") await this.#setUp;
      if (/^!\s*\S/.test(text))
        return ui.client.command("session/userShell", {
          sessionId: await ui.session(),
          commandText: text.slice(1).trim(),
        });
      return (
        runCommand({ ui, composer: this.#composer, turns: this.#turns, leave: this.#leave }, text, isQueued) ??
        this.#turns.send(text, isQueued, acceptsPlan)
      );
    };
    const entry = { text };
    if (!ui.sessionId) this.#unsent.add(entry);
    void ui.attempt(() =>
      act()
        .finally(() => this.#unsent.delete(entry))
        .catch((error) => {
          // A command that exists has done what it could. Anything else that was typed comes back.
          if (!COMMANDS.some(({ name }) => text === `/${name}`)) this.#composer.restore(text);
          throw error;
        }),
    );
  }

  #onNotification(notification: Notification): void {
    const ui = this.#ui;
    const { method, params } = notification;
    if (method === "divisi/warning") ui.conversation.say(params.text, red);
    if (method === "divisi/warning" && !ui.sessionId) this.#isOpeningSlow = true;
    if (method === "divisi/progress" && ["text", "reasoning"].includes(params.progress.type)) return;
    if ("sessionId" in params && params.sessionId === ui.sessionId) {
      if (method === "divisi/team") ui.team = params.team;
      if (method === "divisi/room") onRoomChanged(ui, params.room);
      if (method === "divisi/idle") void ui.attempt(() => ui.loadEnvironment());
      ui.conversation.apply(notification);
      this.#questions.apply(notification);
      this.#turns.apply(notification);
    }
    ui.screen.refresh();
  }

  /** True on the second of two quick presses. */
  #isSecondPress(key: "escape" | "ctrl+c"): boolean {
    const isSecond = this.#armed?.key === key && (key === "ctrl+c" || Date.now() - this.#armed.at < DOUBLE_PRESS_MS);
    this.#armed = isSecond ? undefined : { key, at: Date.now() };
    return isSecond;
  }

  #onKey(key: string): void {
    const ui = this.#ui;
    const isBusy = ui.team?.busy;
    const surface = ui.surfaces.at(-1);
    // Two quick presses of Esc arrive as one sequence.
    if (key === "\x1b\x1b") for (const each of key) this.#onKey(each);
    else if (matchesKey(key, "ctrl+z")) void ui.screen.lend(async () => process.kill(0, "SIGTSTP"));
    else if (matchesKey(key, "ctrl+c") && this.#questions.isShowing) this.#stopOrLeave();
    else if (surface) surface.onKey(key);
    else if (matchesKey(key, "escape") && !this.#composer.isCompleting) {
      if (isBusy) void ui.attempt(() => this.#turns.interrupt());
      else if (this.#isSecondPress("escape")) void ui.attempt(() => rewind(ui, this.#composer));
    } else if (matchesKey(key, "ctrl+c")) {
      if (this.#composer.text) this.#composer.clear();
      else if (this.#isSecondPress("ctrl+c")) this.quit();
      else if (isBusy && !ui.isAttached) void ui.attempt(() => this.#turns.interrupt());
    } else {
      this.#armed = undefined;
      if (matchesKey(key, "ctrl+d") && !this.#composer.text) this.quit();
      else if (matchesKey(key, "ctrl+t")) void ui.attempt(() => showCentre(ui));
      else if (matchesKey(key, "ctrl+o")) void ui.attempt(() => showAgent(ui, LEAD, "expanded"));
      else if (matchesKey(key, "shift+tab")) void ui.attempt(() => this.#turns.setPlanMode(!ui.team?.planMode));
      else this.#composer.onKey(key);
    }
  }

  /** Someone who is only looking in must be able to leave a question to others. */
  #stopOrLeave(): void {
    if (this.#ui.isAttached) this.quit();
    else void this.#ui.attempt(() => this.#turns.interrupt());
  }

  /** The only timer, and it runs only while there is something to animate. */
  #animate(isWanted: boolean): void {
    if (!isWanted) clearInterval(this.#spinner);
    this.#spinner = isWanted ? (this.#spinner ?? setInterval(() => this.#ui.screen.refresh(), SPINNER_MS)) : undefined;
  }

  #frame(width: number, rows: number): Frame {
    const ui = this.#ui;
    this.#animate(ui.team?.busy ?? false);
    if (!this.#composer.text) {
      this.#onDraftEmpty?.();
      this.#turns.endDraft();
      if (ui.surfaces.length === 0) this.#turns.offerPendingPlan();
    }
    // A question never takes the keyboard from someone who is typing.
    const isTyping = this.#composer.text !== "" || ui.surfaces.some(({ isFullScreen }) => !isFullScreen);
    if (this.#questions.waiting && !isTyping) void ui.attempt(() => this.#questions.showNext());
    const top = ui.surfaces.at(-1);
    const dialog = top && !top.isFullScreen ? top.render(width, rows - 2) : undefined;
    const backdrop = ui.surfaces.findLast(({ isFullScreen }) => isFullScreen);
    if (backdrop)
      return {
        isFullScreen: true,
        lines: [...backdrop.render(width, rows).slice(0, rows - (dialog?.length ?? 0)), ...(dialog ?? [])],
      };
    const bottom = dialog ?? this.#prompt(width, rows);
    return { isFullScreen: false, lines: [...ui.conversation.live(width, rows - 1 - bottom.length), ...bottom] };
  }

  #prompt(width: number, rows: number): string[] {
    const ui = this.#ui;
    if (this.#options.isLogin) return [];
    const { team } = ui;
    const asker = this.#questions.waiting;
    const unsent = this.#isOpeningSlow && !ui.sessionId ? [...this.#unsent].slice(-QUEUED_ROWS_MAX) : [];
    const hint = this.#armed?.key === "ctrl+c" ? "ctrl+c again leaves" : this.#turns.hint;
    return [
      "",
      ...renderActivity(ui, width),
      ...(team?.busy ? renderStrip(team, width, Math.max(1, Math.min(STRIP_ROWS_MAX, Math.floor(rows / 5)))) : []),
      ...(team?.queuedTurns.slice(-QUEUED_ROWS_MAX).map(({ text }) => dim(`  ↳ queued: ${flat(text)}`)) ?? []),
      ...unsent.map(({ text }) => clip(dim(`  ↳ waiting to start: ${flat(text)}`), width)),
      ...(asker ? [magenta(`  ${asker} has a question. Send or clear your draft to see it.`)] : []),
      ...this.#composer.render(width),
      ...(hint ? [dim(` ${hint}`)] : []),
      renderStatus(ui, width),
    ];
  }
}
