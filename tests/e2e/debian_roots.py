"""Other releases of Debian, each installed once into a folder under target/roots."""

import fcntl
import hashlib
import shutil

from installed import CHECKOUT, run


def debian_root(release, *packages):
    """The folder of a minimal Debian with these packages. Do not change it."""
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    root = CHECKOUT / f"target/roots/{release}-{digest}"
    root.parent.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            partial = root.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            run(
                # Its mounts end with this namespace, even if it is killed.
                *("unshare", "--mount", "mmdebstrap", "--variant=apt"),
                *("--dpkgopt=force-unsafe-io", *(f"--include={x}" for x in packages)),
                *(release, partial),
            )
            partial.rename(root)
    return root
