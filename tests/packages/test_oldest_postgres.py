"""Every checked query, on the oldest PostgreSQL that is supported."""

import json

from installed import CHECKOUT, newcomer, run, serving

PROGRAMS = CHECKOUT / ".venv/conda/bin"


def test_postgres_14_accepts_every_query(dist, scratch):
    settings = {
        "HOLDFAST_POSTGRES_BIN": str(PROGRAMS),
        "HOLDFAST_DATA_DIR": str(scratch / "state"),
    }
    script = ["SHOW server_version_num"]
    for index, path in enumerate(CHECKOUT.glob(".sqlx/*.json")):
        query = json.loads(path.read_text())
        parameters = query["describe"]["parameters"]["Left"]
        types = ", ".join(x.replace("Array", "[]") for x in parameters)
        script.append(
            f"PREPARE q{index} {f'({types})' if types else ''} AS {query['query']}"
        )
    assert len(script) > 50

    with serving([dist("holdfast"), "serve"], scratch, newcomer(scratch) | settings):
        database = f"postgres:///postgres?host={scratch}/state/postgres&user=holdfast"
        psql = [
            PROGRAMS / "psql",
            "--quiet",
            "--tuples-only",
            "--set=ON_ERROR_STOP=1",
            database,
        ]
        printed = run(*psql, input=";\n".join(script))
    assert printed.strip().startswith("14")
