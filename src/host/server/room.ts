import { LEAD } from "../../log/state.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import { OWNER, type Room as RoomInfo } from "../../protocol/sharing.ts";
import type { Person } from "../../protocol/view.ts";
import type { Session } from "../session.ts";
import type { Background } from "./platform.ts";

const TELL_EVERY_MS = 100;
const COMMENTS_MAX = 5000;
const COMMENTS_A_MINUTE_MAX = 60;

/** A guest's id begins with that of their link. */
const linkOf = ({ id }: Person): string => id.split("-")[0] ?? "";

/** The people in a session of the background host, and which of them drives. */
export class Room {
  readonly #session: Session;
  readonly #background: Background;
  readonly #watchers: () => Person[];
  readonly #tell: (room: RoomInfo) => void;
  readonly #asking = new Set<string>();
  /** By link, since a visitor can be any number of people. */
  #recentComments: { link: string; at: number }[] = [];
  #told = "";
  #timer: Timer | undefined;

  constructor(session: Session, background: Background, watchers: () => Person[], tell: (room: RoomInfo) => void) {
    this.#session = session;
    this.#background = background;
    this.#watchers = watchers;
    this.#tell = tell;
  }

  /** Control goes back to the owner once the driver's link has ended. */
  get driver(): Person {
    const { driver } = this.#session.state.room;
    if (driver && this.#background.isLinkLive(linkOf(driver))) return driver;
    if (driver) this.handOver(undefined, undefined).catch(() => {});
    return this.#watchers().find(({ id }) => id === OWNER) ?? this.#background.owner;
  }

  describe(): RoomInfo {
    const present = new Map(this.#watchers().map((person) => [person.id, person]));
    return {
      driver: this.driver,
      present: Array.from(present.values(), (person) => ({ ...person, wantsControl: this.#asking.has(person.id) })),
    };
  }

  ask(person: Person, wanted: boolean): void {
    if (wanted && person.id !== this.driver.id) this.#asking.add(person.id);
    else this.#asking.delete(person.id);
    this.touch();
  }

  /** Only to someone who is here and has asked. */
  async answer(personId: string, granted: boolean, by: Person): Promise<void> {
    const person = this.#watchers().find(({ id }) => id === personId && this.#asking.has(id));
    if (!person) throw new ProtocolError("notFound", "That person is no longer asking for control.");
    this.ask(person, false);
    if (granted) await this.handOver(person, by);
  }

  /** Without `to`, to the owner. */
  async handOver(to: Person | undefined, by: Person | undefined): Promise<void> {
    if (to?.id === this.#session.state.room.driver?.id) return;
    this.touch();
    await this.#session.post({ agent: LEAD, type: "control.changed", to, by });
  }

  /** Call before logging a comment, since anyone with a link can make the log grow. */
  admitComment(person: Person): void {
    const [link, at] = [linkOf(person), Date.now()];
    this.#recentComments = this.#recentComments.filter((each) => at - each.at < 60_000);
    if (this.#session.state.room.commentCount >= COMMENTS_MAX && person.id !== OWNER)
      throw new ProtocolError(
        "commandRejected",
        `This session has ${COMMENTS_MAX} comments, and takes no more.`,
        "full",
      );
    if (this.#recentComments.filter((each) => each.link === link).length >= COMMENTS_A_MINUTE_MAX)
      throw new ProtocolError("backpressured", "Too many comments have come through this link. Wait a minute.").with({
        capacity: COMMENTS_A_MINUTE_MAX,
      });
    this.#recentComments.push({ link, at });
  }

  /** Everyone is told shortly, once for any number of changes. */
  touch(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const room = this.describe();
      for (const id of this.#asking) if (!room.present.some((person) => person.id === id)) this.#asking.delete(id);
      if (JSON.stringify(room) !== this.#told) this.#tell(room);
      this.#told = JSON.stringify(room);
    }, TELL_EVERY_MS);
  }

  close(): void {
    clearTimeout(this.#timer);
  }
}
