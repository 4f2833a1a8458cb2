// A real OpenID Connect provider, which insists on PKCE. It prints its address, and then serves until it is ended.
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

// Its own login page would load fonts from the internet.
const LOGIN = `<!doctype html><link rel="icon" href="data:,"><form method="post">
  <label>Subject <input name="sub"></label><button>Continue</button></form>`;
const users = new Map();
const server = createServer();
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  features: { devInteractions: { enabled: false }, registration: { enabled: true } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...users.get(sub) }) }),
});

async function logIn(request, response) {
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(LOGIN);
  const accountId = new URLSearchParams(await text(request)).get("sub");
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const answer = provider.callback();
server.on("request", async (request, response) => {
  if (request.url.startsWith("/interaction/")) return logIn(request, response);
  if (request.url !== "/users") return answer(request, response);
  const user = await json(request);
  users.set(user.sub, user);
  response.end();
});
console.log(`ready ${issuer}`);
