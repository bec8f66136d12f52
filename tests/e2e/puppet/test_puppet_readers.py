"""holdfast beside Puppet's own code, on generated input."""

import json
import random

# Prints, for each file, what Puppet's ENC reader makes of it, or null if it refuses it.
READ = """
require 'json'
require 'puppet'
require 'puppet/indirector/node/exec'
Puppet.initialize_settings(['--confdir', ARGV[0], '--vardir', ARGV[0], '--codedir', ARGV[0]])
def typed(value)
  case value
  when Hash then { map: value.map { |key, item| [typed(key), typed(item)] } }
  when Array then value.map { |item| typed(item) }
  when Float then { float: value.to_s }
  else value
  end
end
nodes = ARGV.drop(1).map do |file|
  given = Puppet::Node::Exec.allocate.send(:translate, 'name', File.read(file, encoding: 'UTF-8'))
  node = Puppet::Node.new('name', classes: given[:classes], parameters: given[:parameters])
  classes = node.classes.is_a?(Hash) ? node.classes : node.classes.to_h { |name| [name, nil] }
  classes = classes.map { |name, values| [name.downcase.delete_prefix('::'), typed(values || {})] }
  [given[:environment], classes, node.parameters.transform_values { |value| typed(value) }]
rescue Puppet::Error
  nil
end
puts JSON.generate(nodes)
"""
VERSIONCMP = """
require 'json'
require 'puppet'
require 'puppet/util/package'
versions = JSON.parse(ARGV[0])
puts JSON.generate(versions.map { |a| versions.map { |b| Puppet::Util::Package.versioncmp(b, a) } })
"""
SCALARS = [
    *[
        "yes",
        "No",
        "~",
        "null",
        "0755",
        "089",
        "0x1F",
        "1_000",
        "80,443",
        "12:30",
        "1.10",
        "-.5",
        "1e3",
        "1.0e+3",
        "10.0.0.1",
        "é",
    ],
    *["''", '"a\\tb\\u00e9"', "'it''s'", "!!str 12", "! 12", "!!float 1", "!!int '7'"],
    *["*shared", "2026-01-05", "123456789012345678901234567890", "a b"],
]
KEYS = ["b", "a", "z", "80", "'443'", "0755", "true", "no", "1.5", "é"]


def value(chance, depth=0):
    match chance.randrange(5 if depth < 3 else 3):
        case 3:
            items = [value(chance, depth + 1) for _ in range(chance.randrange(3))]
            return f"[{', '.join(items)}]"
        case 4:
            keys = chance.choices(KEYS, k=chance.randrange(4))
            entries = [f"{key}: {value(chance, depth + 1)} " for key in keys]
            entries += ["<<: *shared "] * (chance.random() < 0.2)
            return f"{{{', '.join(chance.sample(entries, len(entries)))}}}"
        case _:
            return chance.choice(SCALARS)


def document(chance):
    names = chance.sample(["z", "::App", "role::web", "a"], chance.randrange(5))
    given = ["", "{}", f"\n    y: {value(chance)}\n    x: {value(chance)}"]
    classes = chance.choice(
        [
            "".join(f"\n- '{name}'" for name in names),
            "".join(f"\n  '{name}': {chance.choice(given)}" for name in names),
        ]
    )
    parameters = [f"\n  {chance.choice('pqr')}: {value(chance)}" for _ in range(3)]
    parameters += ["\n  text: |\n    two\n    lines"] * chance.randrange(2)
    symbol = chance.choice(["", ":"])
    parts = [
        f"{symbol}classes:{classes}",
        f"{symbol}parameters:{''.join(parameters)}",
        f"{symbol}environment: {chance.choice(['test', 'production'])} # why",
    ]
    start = chance.choice(["", "---\n", "%YAML 1.1\n---\n", "# made by a script\n"])
    end = chance.choice(["", "\n", "\n...\n", "\n---\nclasses: [second]\n"])
    text = "\n".join(["unknown: &shared {m: 1, a: 2}", *chance.sample(parts, 3)])
    return (start + text + end).replace("\n", chance.choice(["\n", "\r\n"]))


def test_import_enc_keeps_whatever_puppet_reads(lab, holdfast, tmp_path):
    def read(folder, names):
        files = [folder / name for name in names]
        nodes = lab.run("ruby", "-e", READ, tmp_path, *files).stdout
        return dict(zip(names, json.loads(nodes), strict=True))

    chance, names = random.Random(17), [f"read{number}" for number in range(150)]
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    new.mkdir()
    for name in names:
        (old / name).write_bytes(document(chance).encode())
    accepted = {name: node for name, node in read(old, names).items() if node}
    assert len(accepted) > 75

    (tmp_path / "names").write_text("\n".join(accepted))
    enc = ["--file", tmp_path / "names", "--", "env", "-C", old, "cat"]
    holdfast.admin("import", "enc", *enc)
    holdfast.admin("compare", *enc)
    holdfast.save_answers(accepted, new)
    differences = [
        f"{(old / name).read_text()}\n{accepted[name]}\n{node}"
        for name, node in read(new, list(accepted)).items()
        if node != accepted[name]
    ]
    assert not differences, "\n\n".join(differences)


def test_version_compares_as_versioncmp_does(lab, holdfast, tmp_path):
    chance = random.Random(17)
    parts = ["0", "00", "1", "01", "2", "10", "9" * 25, "a", "B", "rc1", "~", "é", ""]
    separators = [".", ".", "-", "_", ""]
    versions = [
        "".join(chance.choice(parts) + chance.choice(separators) for _ in range(length))
        + chance.choice(parts[:-1])
        for length in chance.choices(range(4), k=60)
    ]
    names = [f"version{number:02}" for number in range(len(versions))]
    for name, version in zip(names, versions, strict=True):
        (tmp_path / f"{name}.json").write_text(json.dumps({"v": version}))
    holdfast.admin("import", "facts", tmp_path)
    orders = json.loads(lab.run("ruby", "-e", VERSIONCMP, json.dumps(versions)).stdout)
    for bound, signs in zip(versions[:25], orders, strict=False):
        for operator, sign in [("<", -1), (">", 1)]:
            rule = f"version(facts.v) {operator} {json.dumps(bound)}"
            wanted = [name for name, it in zip(names, signs, strict=True) if it == sign]
            assert holdfast.admin("nodes", "--names", rule).split() == wanted, rule
