/** Gives out links, lets their holders in, and puts them out when a link ends. */
import type { Duplex } from "node:stream";
import { Failure, messageOf } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { type LinkInfo, OWNER, type Shared, type Site } from "../../protocol/sharing.ts";
import type { Person } from "../../protocol/view.ts";
import type { Hello } from "../../protocol/websocket.ts";
import type { Visitor } from "../server/connection.ts";
import type { Served } from "../transport/stream.ts";
import { type Address, addressOf, isSameAddress, pageUrl } from "./address.ts";
import { type Caller, Gateway, type PageFiles } from "./gateway.ts";
import { hasExpired, infoOf, type Link, Links } from "./links.ts";

const LINKS_MAX = 1000;
const CALLERS_A_LINK_MAX = 256;
const NAME_CHARS_MAX = 40;
/** Long enough that nobody can find a device of their own with the driver's id. */
const GUEST_ID_CHARS = 24;
const EXPIRY_CHECK_MS = 500;
const TRY_LATER = 1013;

function personOf({ role, linkId }: Link, hello: Hello): Person {
  const name = oneLine(hello.name.replace(/\p{C}/gu, " "), NAME_CHARS_MAX);
  if (role === "owner") return { id: OWNER, name: name || "Owner" };
  return { id: `${linkId}-${digest(hello.device, GUEST_ID_CHARS)}`, name: name || "Guest" };
}

export class Sharing {
  /** Addresses of earlier links that could not be served again. */
  readonly problems: string[] = [];
  readonly #links: Links;
  readonly #page: () => Promise<PageFiles>;
  readonly #serve: (stream: Duplex, visitor: Visitor) => Served;
  readonly #gateways = new Set<Gateway>();
  readonly #callers = new Map<Caller, Link>();
  #expiries: Timer | undefined;

  constructor(folders: Folders, page: () => Promise<PageFiles>, serve: (stream: Duplex, visitor: Visitor) => Served) {
    let files: Promise<PageFiles> | undefined;
    this.#links = new Links(folders);
    this.#page = () => (files ??= page());
    this.#serve = serve;
  }

  get isServing(): boolean {
    return this.#gateways.size > 0;
  }

  /** Links outlast the host that made them. */
  reopen(): void {
    for (const { address } of this.#links.all()) {
      try {
        this.#gatewayAt(address);
      } catch (error) {
        const problem = `Links to ${pageUrl(address)} do not work, so share again. ${messageOf(error)}`;
        if (!this.problems.includes(problem)) this.problems.push(problem);
      }
    }
  }

  async share(session: string, site: Site, expiresAtMs: number): Promise<Shared> {
    const wanted = addressOf(site);
    await this.#page();
    if (this.#links.all().length >= LINKS_MAX)
      throw new Failure("usage", `There are ${LINKS_MAX} links already. End some with divisi share ID --revoke.`);
    const { address } = this.#gatewayAt(wanted);
    const terms = { session, address, expiresAt: new Date(expiresAtMs).toISOString() };
    const owner = this.#links.create({ ...terms, role: "owner" });
    const watcher = this.#links.create({ ...terms, role: "watcher" });
    // Browsers send a fragment to no server, and leave it out of referrers.
    return {
      ownerUrl: `${pageUrl(address)}#${owner.token}`,
      watchUrl: `${pageUrl(address)}#${watcher.token}`,
      links: [infoOf(owner.link), infoOf(watcher.link)],
    };
  }

  list(session: string): LinkInfo[] {
    return this.#links.of(session);
  }

  revoke(session: string, linkId: string | undefined): LinkInfo[] {
    const revoked = this.#links.revoke(session, linkId);
    const ended = [...this.#callers].filter(([, link]) => revoked.some((each) => each.linkId === link.linkId));
    for (const [caller] of ended) caller.refuse("This link was revoked. Ask the owner for a new one.");
    return revoked;
  }

  /** Forgets links that have expired, and stops listening where none is left. */
  prune(): void {
    this.#links.prune();
    const links = this.#links.all();
    for (const gateway of this.#gateways)
      if (!links.some(({ address }) => isSameAddress(address, gateway.address))) this.#shut(gateway);
  }

  close(): void {
    for (const { stream } of this.#callers.keys()) stream.destroy();
    for (const gateway of this.#gateways) this.#shut(gateway);
  }

  #shut(gateway: Gateway): void {
    this.#gateways.delete(gateway);
    gateway.close();
  }

  #gatewayAt(address: Address): Gateway {
    const known = this.#gateways.values().find((each) => isSameAddress(address, each.address));
    if (known) return known;
    // The port may be held by one whose links have all ended.
    if (address.port !== 0) this.prune();
    const gateway = new Gateway(address, this.#page, (caller) => this.#admit(caller));
    this.#gateways.add(gateway);
    return gateway;
  }

  #admit(caller: Caller): void {
    const { hello, stream, address } = caller;
    const link = this.#links.find(hello.token);
    if (!link || !isSameAddress(link.address, address))
      caller.refuse("This link is not valid: it may have expired or been revoked. Ask the owner for a new one.");
    else if ([...this.#callers.values()].filter(({ linkId }) => linkId === link.linkId).length >= CALLERS_A_LINK_MAX)
      caller.refuse(`${CALLERS_A_LINK_MAX} people are using this link. Try later, or ask for another.`, TRY_LATER);
    else {
      this.#callers.set(caller, link);
      this.#expiries ??= setInterval(() => this.#dropExpired(), EXPIRY_CHECK_MS);
      const served = this.#serve(stream, { session: link.session, linkId: link.linkId, person: personOf(link, hello) });
      stream.on("close", () => {
        this.#callers.delete(caller);
        void served.finish();
      });
      void served.ended.then(() => stream.destroy());
    }
  }

  /** By the clock, since a timer would not count the time that the machine was asleep. */
  #dropExpired(): void {
    for (const [caller, link] of this.#callers)
      if (hasExpired(link)) caller.refuse("This link has expired. Ask the owner for a new one.");
    if (this.#callers.size > 0) return;
    clearInterval(this.#expiries);
    this.#expiries = undefined;
  }
}
