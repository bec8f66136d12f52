"""The whole `holdfast enc` process, beside curl."""

import json
import shlex
from pathlib import Path

import fleet
from rig import Rig, free_port, listening, output
from table import row


def _issue_certificate(folder: Path) -> None:
    common = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    output(
        *common,
        "-subj",
        "/CN=bench CA",
        "-keyout",
        folder / "ca.key",
        "-out",
        folder / "ca.pem",
    )
    signed = [
        "-CA",
        str(folder / "ca.pem"),
        "-CAkey",
        str(folder / "ca.key"),
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    output(
        *common,
        *signed,
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=DNS:localhost",
        "-keyout",
        folder / "key.pem",
        "-out",
        folder / "cert.pem",
    )


def measure(rig: Rig) -> None:
    folder, name, port = rig.folder / "enc", fleet.name(0), free_port()
    fleet.save_facts(folder, range(1))
    _issue_certificate(folder)
    command = [
        rig.binary,
        "enc",
        "--facts-dir",
        str(folder),
        "--cache-dir",
        str(folder / "cache"),
        name,
    ]

    def milliseconds(env: dict[str, str], *commands: list[str]) -> list[float]:
        result = folder / "hyperfine.json"
        output(
            "hyperfine",
            "-N",
            "--warmup",
            "20",
            "--runs",
            "200",
            "--export-json",
            result,
            *map(shlex.join, commands),
            env=env,
        )
        return [
            found["median"] * 1000
            for found in json.loads(result.read_text())["results"]
        ]

    ours, curl = milliseconds(
        rig.env,
        command,
        ["curl", "-sf", "-H", rig.authorization, f"{rig.url}/node/{name}"],
    )
    row("`holdfast enc`, plain HTTP", ours, "ms", "curl", curl, "at most 1x")

    output(
        rig.binary, "cert", "grant", "localhost", "--role", "classifier", env=rig.env
    )
    files = {
        part: str(folder / f"{part.lower()}.pem") for part in ["CA", "CERT", "KEY"]
    }
    database = f"postgres://holdfast@localhost/postgres?host={rig.socket_folder}"
    replica = (
        rig.env
        | {f"HOLDFAST_TLS_{part}": path for part, path in files.items()}
        | {"HOLDFAST_DATABASE_URL": database}
    )
    client = {key: rig.env[key] for key in ["PATH", "XDG_CONFIG_HOME"]} | {
        f"HOLDFAST_{part}_FILE": path for part, path in files.items()
    }
    url = f"https://localhost:{port}"
    with listening(
        [rig.binary, "serve", "--listen", f"127.0.0.1:{port}"],
        port,
        folder / "log",
        replica,
    ):
        with_certificate = [
            "curl",
            "-sf",
            "--cacert",
            files["CA"],
            "--cert",
            files["CERT"],
            "--key",
            files["KEY"],
            f"{url}/node/{name}",
        ]
        ours, curl = milliseconds(
            client | {"HOLDFAST_URL": url}, command, with_certificate
        )
    row("`holdfast enc`, mutual TLS", ours, "ms", "curl", curl, "at most 0.7x")
