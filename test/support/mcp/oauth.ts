/** The mail server behind an OAuth server of its own, which approves every login and rotates refresh tokens. */
import { createHash, randomUUID } from "node:crypto";
import { startMail } from "./mail.ts";

export function startProtectedMail(record?: string) {
  const codes = new Map<string, URLSearchParams>();
  const state = {
    clients: new Map<string, { redirect?: string; secret?: string }>(),
    accessTokens: new Set<string>(),
    refreshTokens: new Set<string>(),
    refreshes: 0,
    /** Requests that the mail server turned away. */
    refusals: 0,
    expiresIn: 3600,
    denies: false,
    metadata: {} as Record<string, unknown>,
    resource: undefined as string | undefined,
    /** Sees each refresh first, and may hold or answer it. */
    beforeRefresh: (async () => undefined) as () => Promise<Response | undefined>,
  };
  const refuse = (error: string) => Response.json({ error }, { status: 400 });

  async function token(request: Request): Promise<Response> {
    const form = new URLSearchParams(await request.text());
    const basic = atob(request.headers.get("authorization")?.slice(6) ?? "").split(":");
    const client = state.clients.get(form.get("client_id") ?? basic[0]!);
    if (!client || client.secret !== (form.get("client_secret") ?? basic[1])) return refuse("invalid_client");
    if (form.get("resource") !== mail.url) return refuse("invalid_target");
    if (form.get("grant_type") === "refresh_token") {
      const answer = await state.beforeRefresh();
      if (answer) return answer;
      state.refreshes++;
      if (!state.refreshTokens.delete(form.get("refresh_token")!)) return refuse("invalid_grant");
    } else {
      const challenge = createHash("sha256")
        .update(`${form.get("code_verifier")}`)
        .digest("base64url");
      if (codes.get(form.get("code")!)?.get("code_challenge") !== challenge) return refuse("invalid_grant");
    }
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    state.accessTokens.add(access_token);
    state.refreshTokens.add(refresh_token);
    return Response.json({ access_token, refresh_token, token_type: "Bearer", expires_in: state.expiresIn });
  }

  function approve(request: Request): Response {
    const query = new URL(request.url).searchParams;
    const back = new URL(query.get("redirect_uri")!);
    const client = state.clients.get(query.get("client_id")!);
    if (!client || (client.redirect ?? back.href) !== back.href) return refuse("invalid_client");
    const code = randomUUID();
    codes.set(code, query);
    const outcome: Record<string, string> = state.denies ? { error: "access_denied" } : { code };
    back.search = `${new URLSearchParams({ ...outcome, state: query.get("state")!, iss: issuer })}`;
    return Response.redirect(back.href);
  }

  const listen = (port: number) =>
    Bun.serve({
      hostname: "127.0.0.1",
      port,
      idleTimeout: 0,
      routes: {
        "/.well-known/oauth-authorization-server": () =>
          Response.json({
            issuer,
            authorization_endpoint: `${issuer}/approve`,
            token_endpoint: `${issuer}/tokens`,
            registration_endpoint: `${issuer}/clients`,
            response_types_supported: ["code"],
            code_challenge_methods_supported: ["S256"],
            ...state.metadata,
          }),
        "/clients": async (request) => {
          const asked: any = await request.json();
          const client_id = randomUUID();
          state.clients.set(client_id, { redirect: asked.redirect_uris[0] });
          return Response.json({ ...asked, client_id }, { status: 201 });
        },
        "/approve": approve,
        "/tokens": token,
      },
      fetch: () => new Response("", { status: 404 }),
    });
  let server = listen(0);
  const issuer: string = server.url.origin;

  const mail = startMail({
    record,
    gate(request): Response | undefined {
      const { pathname, origin } = new URL(request.url);
      if (pathname === "/about")
        return Response.json({ resource: state.resource ?? `${origin}/mcp`, authorization_servers: [issuer] });
      if (state.accessTokens.has(request.headers.get("authorization")?.slice(7) ?? "")) return undefined;
      state.refusals++;
      const headers = { "www-authenticate": `Bearer resource_metadata="${origin}/about", scope="mail"` };
      return new Response("", { status: 401, headers });
    },
  });

  return Object.assign(state, {
    url: mail.url,
    goOffline: () => server.stop(true),
    goOnline: () => {
      server = listen(Number(new URL(issuer).port));
    },
    [Symbol.dispose]() {
      mail.stop();
      server.stop(true);
    },
  });
}
