"""A Debian root that runs in QEMU, without a network, and takes commands on a serial line."""

import os
import re
import select
import subprocess

from installed import run

# Emulation is slow, and the limit only catches a hang.
TIMEOUT = 600
PROMPT = re.compile(rb"# $")
END = re.compile(rb"<status (\d+)>\r?\n")


class VirtualMachine:
    def __init__(self, root, files, scratch):
        """The folder `files` appears as /mnt."""
        self._console = scratch / "console.log"
        disks = []
        for index, (folder, size) in enumerate([(root, "3G"), (files, "1G")]):
            image = scratch / f"disk{index}"
            run("mke2fs", "-q", "-t", "ext4", "-d", folder, image, size)
            disks += ["-drive", f"file={image},format=raw,if=virtio,cache=unsafe"]
        (kernel,), (initrd,) = (
            root.glob("boot/vmlinuz-*"),
            root.glob("boot/initrd.img-*"),
        )
        arguments = "root=/dev/vda rw console=ttyS0 systemd.debug_shell=ttyS1 systemd.mount-extra=/dev/vdb:/mnt"
        self._command = [
            *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-nic", "none"),
            *("-m", "1536", "-smp", "2", "-no-reboot", *disks),
            *("-kernel", kernel, "-initrd", initrd, "-append", arguments),
            *("-serial", f"file:{self._console}", "-serial", "stdio"),
        ]

    def __enter__(self):
        self._boot()
        return self

    def __exit__(self, *_):
        self._qemu.kill()
        self._qemu.wait()

    def reboot(self):
        self._send("systemctl reboot")
        self._qemu.wait(TIMEOUT)
        self._boot()

    def run(self, command, status=0):
        """Runs one line of shell as root, and returns all that it prints."""
        self._send(f'{{ ({command}) 2>&1 </dev/null; echo "<status $?>"; }} | cat')
        end = self._read_until(END)
        output = end.string[: end.start()].decode().replace("\r", "")
        assert status in (None, int(end[1])), f"{command}\n{output}"
        return output

    def _boot(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._qemu = subprocess.Popen(self._command, bufsize=0, **pipes)
        self._read_until(PROMPT)
        self._send(
            "stty -echo; exec env -i HOME=/root PATH=/usr/sbin:/usr/bin PS1= dash"
        )
        self.run("until [ -S /run/dbus/system_bus_socket ]; do sleep 1; done")
        self.run("systemctl is-system-running --wait", status=None)

    def _send(self, line):
        self._qemu.stdin.write(line.encode() + b"\n")

    def _read_until(self, pattern):
        read = b""
        while not (found := pattern.search(read)):
            ready, _, _ = select.select([self._qemu.stdout], [], [], TIMEOUT)
            more = ready and os.read(self._qemu.stdout.fileno(), 65536)
            assert more, f"{read!r}\n{self._console.read_text()[-3000:]}"
            read += more
        return found
