/** The frame of every screen that shows no session. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ThemeToggle } from "./theme.tsx";

const NAME_CHARS_MAX = 40;

export function Lobby({ title, children }: { title: string; children: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${title} · Divisi`;
  }, [title]);
  return (
    <div class="lobby">
      <header>
        <img src="icon.svg" alt="" width={26} height={26} />
        <strong class="grow">Divisi</strong>
        <ThemeToggle />
      </header>
      <main>
        <h1>{title}</h1>
        {children}
      </main>
    </div>
  );
}

export function NameForm({
  name,
  action,
  onName,
}: {
  name: string;
  action: string;
  onName(name: string): void;
}): VNode {
  const [typed, setTyped] = useState(name);
  const submit = (event: Event): void => {
    event.preventDefault();
    const cleaned = typed.replace(/[\p{Cc}\p{Cf}]/gu, "").trim();
    if (cleaned) onName(cleaned);
    setTyped(cleaned);
  };
  return (
    <form class="name-form" onSubmit={submit}>
      <label class="grow">
        Your name
        <input
          required
          autoComplete="name"
          maxLength={NAME_CHARS_MAX}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      <button type="submit" class={name ? undefined : "primary"}>
        {action}
      </button>
    </form>
  );
}
