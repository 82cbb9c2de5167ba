/** Tells a web address when a session needs a person, or has ended a turn. */
import { errorCode, Failure, messageOf } from "../../base/errors.ts";
import { requireReachable } from "../../base/offline.ts";
import type { Environment } from "../../base/paths.ts";
import { fetchVia } from "../../base/proxy.ts";
import { oneLine } from "../../base/text.ts";
import { webUrl } from "../../base/url.ts";
import type { Event } from "../../log/schema.ts";
import { proxyFor } from "../../models/proxy.ts";
import type { Settings } from "../../settings/schema.ts";
import { expandHeaders, expandVariables } from "../../settings/variables.ts";
import { describeSubject } from "../server/view/room.ts";
import type { Session } from "../session.ts";

const PAUSES_MS = [0, 1000, 4000];
const REQUEST_MS = 10_000;
const DETAIL_CHARS_MAX = 500;

function newsOf(event: Event): [headline: string, detail: string] | undefined {
  if (event.type === "approval.requested")
    return [`${event.agent} is waiting for approval`, describeSubject(event.subject)];
  if (event.type === "question.asked") return [`${event.agent} has a question`, event.question];
  return event.type === "turn.ended" ? ["the turn has ended", event.outcome] : undefined;
}

/** Chat services read `text`, and take some markup in it for a mention or a link. */
const inert = (text: string): string => text.replace(/[<>@`]/g, (char) => "‹›＠'"["<>@`".indexOf(char)] ?? "");

export class Webhook {
  readonly #url: URL;
  readonly #headers: Headers;
  readonly #proxy: URL | undefined;

  /** Throws if the setting cannot work. */
  constructor({ url, headers = {} }: NonNullable<Settings["webhook"]>, env: Environment) {
    const parsed = webUrl(expandVariables(url, env, '"webhook.url"'));
    if (!parsed)
      throw new Failure("configuration", '"webhook.url" is not an http or https URL. Correct it in the settings.');
    requireReachable(parsed, "The webhook");
    this.#url = parsed;
    this.#headers = expandHeaders(headers, env, "webhook.headers");
    this.#headers.set("content-type", "application/json");
    this.#proxy = proxyFor(parsed, env);
  }

  /** Most events are no news. Rejects if it could not be delivered. */
  announce(event: Event, { state, services }: Session): Promise<void> | undefined {
    const [headline, whole] = newsOf(event) ?? [];
    if (whole === undefined) return undefined;
    const { session, gate } = services;
    const detail = oneLine(gate.mask(whole), DETAIL_CHARS_MAX);
    const text = inert(
      `Divisi, ${state.name ?? session}: ${headline}: ${detail}\nJoin it with: divisi attach ${session}`,
    );
    const { type, agent, seq: record } = event;
    return this.#post({ type, session, name: state.name, folder: state.setup?.folder, agent, record, detail, text });
  }

  async #post(news: object): Promise<void> {
    let problem = "";
    for (const pauseMs of PAUSES_MS) {
      await Bun.sleep(pauseMs);
      try {
        const { ok, status, body } = await fetchVia(this.#proxy, this.#url, {
          method: "POST",
          headers: this.#headers,
          body: JSON.stringify(news),
          signal: AbortSignal.timeout(REQUEST_MS),
        });
        await body?.cancel();
        if (ok) return;
        problem = `HTTP ${status}`;
        if (status < 500 && status !== 429) break;
      } catch (error) {
        problem = errorCode(error) ?? messageOf(error).replaceAll(this.#url.href, "");
      }
    }
    // The rest of such an address is usually a secret.
    throw new Error(`The webhook at ${this.#url.origin} was not told (${problem}). Check "webhook" in the settings.`);
  }
}
