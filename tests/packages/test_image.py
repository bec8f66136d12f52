"""The image, built with buildah, and run with what the Helm chart gives a pod."""

import contextlib
import json
import os
import shutil
import socket
import subprocess

import pytest
from chart import render
from debian_roots import debian_root
from installed import ADMIN_TOKEN, CHECKOUT, eventually, listening_url, run

POSTGRES = "/usr/lib/postgresql/17/bin"


@pytest.fixture
def buildah(scratch):
    """The command, with a store of its own."""
    store = ["--root", scratch / "images", "--runroot", scratch / "run"]
    return ["buildah", *store, "--storage-driver", "vfs"]


@pytest.fixture
def container(buildah, dist):
    """A container of the image. Its base is made here, so that no registry is asked."""
    base = run(*buildah, "from", "scratch").strip()
    run(*buildah, "add", base, debian_root("trixie", "passwd"), "/")
    run(*buildah, "config", "--env", "PATH=/usr/sbin:/usr/bin", base)
    run(*buildah, "commit", base, "base")
    run(
        *(*buildah, "build", "--isolation=chroot", "--pull-never", "--tag=holdfast"),
        *("--build-arg", "BASE=localhost/base"),
        *("--build-context", f"binary={dist('holdfast').parent}"),
        *("--file", CHECKOUT / "deploy/container/Containerfile", CHECKOUT),
    )
    return run(*buildah, "from", "--pull-never", "holdfast").strip()


@pytest.fixture
def databases(server_root, scratch):
    """The URLs of two empty databases, on the version of PostgreSQL that the image is built for."""
    root = scratch / "postgres"
    run("cp", "--archive", server_root, root)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    inside = ["chroot", "--userspec", "postgres", root]
    run(*inside, f"{POSTGRES}/initdb", "--no-sync", "--locale=C.UTF-8", "/tmp/data")
    options = f"-h 127.0.0.1 -p {port} -k '' -F -c dynamic_shared_memory_type=mmap"
    control = [*inside, f"{POSTGRES}/pg_ctl", "--pgdata", "/tmp/data"]
    run(*control, "start", "--log", "/tmp/log", "--options", options)
    try:
        for name in ("live", "restored"):
            run(*inside, f"{POSTGRES}/createdb", "-h127.0.0.1", f"-p{port}", name)
        yield [
            f"postgres://postgres@127.0.0.1:{port}/{x}" for x in ("live", "restored")
        ]
    finally:
        run(*control, "stop", "--mode", "immediate")


def pod_options(pod, secrets, scratch):
    """The options of `buildah run` that do what the kubelet does with the pod's variables and volumes."""
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    options = [f"--env={it['name']}={it['value']}" for it in container["env"]]
    for mount in container["volumeMounts"]:
        folder = scratch / "volumes" / mount["name"]
        folder.mkdir(parents=True)
        secret = volumes[mount["name"]].get("secret")
        folder.chmod(0o755 if secret else 0o777)
        for name, text in secrets[secret["secretName"]].items() if secret else ():
            (folder / name).write_text(text)
            (folder / name).chmod(secret["defaultMode"])
            os.chown(folder / name, 0, pod["securityContext"]["fsGroup"])
        options.append(f"--volume={folder}:{mount['mountPath']}")
    return options


@contextlib.contextmanager
def serving(command, log):
    with log.open("w") as output:
        # buildah passes no signal on, so the server gets a process namespace that ends with this process.
        own_processes = ["unshare", "--pid", "--kill-child", "--mount-proc"]
        server = subprocess.Popen(
            [*own_processes, *command], stdin=subprocess.DEVNULL, stderr=output
        )
    try:
        eventually("the port", lambda: listening_url(log) or server.poll() is not None)
        assert server.poll() is None, log.read_text()
        yield listening_url(log).replace("127.0.0.1", "localhost")
    finally:
        server.kill()
        server.wait()


def test_the_charts_pod_classifies_a_node_and_its_backup_can_be_restored(
    buildah, container, databases, certificates, scratch
):
    config = json.loads(run(*buildah, "inspect", container))["OCIv1"]["config"]
    pod = render()["Deployment"]["spec"]["template"]["spec"]
    assert config["User"] == "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    secrets = {
        "holdfast-database": {"url": databases[0]},
        "holdfast-admin": {"token": ADMIN_TOKEN + "\n"},
        "holdfast-tls": {x.name: x.read_text() for x in certificates.iterdir()},
    }
    start = [*buildah, "run", "--isolation=chroot", "--env=HOLDFAST_LISTEN=127.0.0.1:0"]
    start += [*pod_options(pod, secrets, scratch), container, "--"]
    holdfast = [*start, *config["Entrypoint"]]
    # As good as `readOnlyRootFilesystem`: its home is the only folder that the user could write to.
    shutil.rmtree(run(*buildah, "mount", container).strip() + "/home/holdfast")
    (spec,) = pod["containers"]
    run(*start, spec["lifecycle"]["preStop"]["exec"]["command"][0], "0")

    def call(url, *arguments):
        trust = ["--ca-file", "/run/holdfast/tls/ca.crt"]
        token = ["--token-file", "/run/holdfast/admin/token"]
        return run(*holdfast, "--url", url, *trust, *token, *arguments)

    with serving([*holdfast, *config["Cmd"]], scratch / "live.log") as url:
        probe = spec["readinessProbe"]["httpGet"]
        assert url.startswith(probe["scheme"].lower() + "://")
        assert run("curl", "--fail", "--insecure", url + probe["path"]) == "ok\n"
        call(url, "pin", "mill1", "development", "--reason", "a test")
        assert '"development"' in call(url, "enc", "mill1")
        run(*holdfast, "backup", "/tmp/holdfast.dump")

    elsewhere = ["--database-url", databases[1]]
    run(*holdfast, "restore", "/tmp/holdfast.dump", *elsewhere)
    with serving(
        [*holdfast, *config["Cmd"], *elsewhere], scratch / "restored.log"
    ) as url:
        assert '"development"' in call(url, "enc", "mill1")
