/** Chooses the screen: the visitor's name, the session list, or a session. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { forgetLink, takeToken } from "../model/links.ts";
import { inBrowser, inTab } from "../model/storage.ts";
import { useEvent } from "./hooks.ts";
import { Lobby, NameForm } from "./lobby.tsx";
import { SessionList } from "./session-list.tsx";
import { SessionScreen } from "./session-screen.tsx";

type Screen = { kind: "session"; token: string } | { kind: "list" } | { kind: "refused"; reason: string };

function screenOfLink(): Screen {
  const token = takeToken();
  return token ? { kind: "session", token } : { kind: "list" };
}

export function App(): VNode {
  const [screen, setScreen] = useState(screenOfLink);
  const [name, setName] = useState(inBrowser.get("name"));
  useEvent(window, "hashchange", () => setScreen(screenOfLink()));
  const rename = (next: string): void => {
    inBrowser.set("name", next);
    setName(next);
  };
  const showList = (): void => setScreen({ kind: "list" });
  const open = (token: string): void => {
    inTab.set("token", token);
    setScreen({ kind: "session", token });
  };

  if (!isSecureContext)
    return (
      <Lobby title="This address is not secure">
        <p>A link must not travel unencrypted. Open it over HTTPS, or through an SSH tunnel to localhost.</p>
      </Lobby>
    );
  if (!name)
    return (
      <Lobby title="Join the session">
        <p class="muted">Others see this name beside your comments and prompts.</p>
        <NameForm name="" action="Join" onName={rename} />
      </Lobby>
    );
  if (screen.kind === "list") return <SessionList name={name} onOpen={open} />;
  if (screen.kind === "refused")
    return (
      <Lobby title="This link does not work">
        <p role="alert">{screen.reason}</p>
        <button type="button" onClick={showList}>
          Your sessions
        </button>
      </Lobby>
    );
  const refused = (reason: string): void => {
    forgetLink(screen.token);
    setScreen({ kind: "refused", reason });
  };
  return (
    <SessionScreen
      key={screen.token}
      token={screen.token}
      name={name}
      onName={rename}
      onLeave={showList}
      onRefused={refused}
    />
  );
}
