"""The one policy of these tests. A node's name chooses the rules that concern it."""

AWKWARD = {
    "strings": ["yes", "0755", "1e3", "12:30", "80,443", "2026-01-05", "::1", "~", ""],
    "others": [True, 755, 1e21, 1e-7, 1.0, None],
    "text": 'é 😀 "\\/ \t\n\x7f\x85\u2028 ${x} %{y}',
    "k" * 1100: "😀" * 1100,
}


def by_fact(value, environment):
    rule = f'facts.tier = "{value}"'
    return {"name": f"tier {value}", "rule": rule, "environment": environment}


POLICY = {
    "groups": [
        by_fact("dev", "development"),
        by_fact("née 😀", "2026_01"),
        {
            "name": "awkward",
            "rule": "name ~ '^web'",
            "classes": {"probe": {"given": AWKWARD, "unset": None}},
            "parameters": {"awkward": AWKWARD},
        },
        {
            "name": "loop",
            "rule": "name ~ '^loop' and facts.production_only = \"present\"",
            "environment": "development",
        },
        {
            "name": "by certificate",
            "rule": "name ~ '^cert' and trusted.extensions.pp_role = \"tester\"",
            "environment": "test",
        },
        {
            "name": "by an external command",
            "rule": "name ~ '^external' and trusted.external.tier = \"test\"",
            "environment": "test",
        },
        {
            "name": "own choice",
            "rule": "name ~ '^chooser'",
            "environment_from": "facts.agent_specified_environment",
        },
    ]
}
