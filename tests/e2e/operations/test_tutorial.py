"""Types docs/tutorial.md into a shell, and compares what it prints."""

import re
import socket

from installed import CHECKOUT, newcomer, run

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEXT = "<next step>"


def steps(page):
    """Each command with the output that the page shows, or None if it shows none."""
    for language, text in BLOCK.findall(page):
        assert language in ("sh", "console")
        if language == "sh":
            yield text, None
        else:
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                yield step.split("\n", 1)


def test_each_command_prints_what_the_tutorial_shows(holdfast_bin, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    page = (CHECKOUT / "docs/tutorial.md").read_text().replace(":8155", f":{port}")
    commands, shown = zip(*steps(page), strict=True)
    script = "".join(f"{command}\necho '{NEXT}'\n" for command in commands)
    environment = newcomer(tmp_path) | {"TMPDIR": str(tmp_path)}
    environment["PATH"] = f"{holdfast_bin.parent}:{environment['PATH']}"

    # `status` exits with 3 for a warning. Any other failure ends the shell, and its server.
    traps = "trap '[ $? = 3 ] || exit 1' ERR; trap 'kill $server || true' EXIT\n"
    printed = run("timeout", "300", "bash", "-c", traps + script, env=environment)
    outputs = printed.split(f"{NEXT}\n")[:-1]
    assert len(outputs) > 20
    for command, wanted, output in zip(commands, shown, outputs, strict=True):
        if wanted is not None:
            pattern = ".*".join(map(re.escape, wanted.split("…")))
            assert re.fullmatch(pattern, output, re.DOTALL), f"$ {command}\n{output}"
