"""A real OpenID provider, which can be told to spoil the ID tokens of some people."""

import contextlib
import json
import socket
import subprocess

from console_browser import program
from installed import CHECKOUT

CLIENT_SECRET = "the client's secret"
SCRIPT = """
import { generateKeyPairSync, sign } from "node:crypto";
import Provider from "oidc-provider";

const { issuer, port, clients, people, spoilt } = JSON.parse(process.argv[1]);
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const key = newKey();
const provider = new Provider(issuer, {
  clients,
  jwks: { keys: [key.export({ format: "jwk" })] },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  features: { deviceFlow: { enabled: true } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.test`, ...people[sub] }),
  }),
});
provider.use(async (context, next) => {
  await next();
  const [head, payload] = context.body?.id_token?.split(".") ?? [];
  const claims = payload && JSON.parse(Buffer.from(payload, "base64url"));
  const change = spoilt[claims?.sub];
  if (!change) return;
  const encode = (it) => Buffer.from(JSON.stringify(it)).toString("base64url");
  const text = `${change.unsigned ? encode({ alg: "none" }) : head}.${encode({ ...claims, ...change })}`;
  const signature = sign("sha256", Buffer.from(text), change.forged ? newKey() : key);
  context.body.id_token = `${text}.${change.unsigned ? "" : signature.toString("base64url")}`;
});
provider.listen(port, "127.0.0.1", () => console.log("listening"));
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def providing(port, console_url, people, spoilt):
    """`people` has further claims, and `spoilt` the changes to ID tokens, by login."""
    client = {
        "client_id": "holdfast",
        "client_secret": CLIENT_SECRET,
        "redirect_uris": [f"{console_url}/console/sign-in/callback"],
        "grant_types": [
            "authorization_code",
            "urn:ietf:params:oauth:grant-type:device_code",
        ],
    }
    settings = {"issuer": f"http://localhost:{port}", "port": port, "clients": [client]}
    settings |= {"people": people, "spoilt": spoilt}
    command = [program("node"), "--input-type=module", "--eval", SCRIPT]
    with subprocess.Popen(
        [*command, json.dumps(settings)],
        cwd=CHECKOUT / ".venv/provider",
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert "listening\n" in iter(process.stdout.readline, "")
            yield process
        finally:
            process.terminate()
