"""A disk image booted in QEMU. The guest reaches one port of this machine, and nothing else."""

import base64
import contextlib
import subprocess
import time

from support.waiting import free_port, wait_until

BROKER = "10.0.2.100"
BOOT_SECONDS = 2400
BOARDS = {
    "arm64": ("qemu-system-aarch64 -M virt -cpu cortex-a72", "ttyAMA0"),
    "amd64": ("qemu-system-x86_64 -M q35 -cpu Nehalem -vga none", "ttyS0"),
}


class Machine(contextlib.AbstractContextManager):
    """`root` holds the kernel. `drop_in` amends fallwatch.service, without touching the image."""

    def __init__(self, architecture, root, image, drop_in="", broker=None, options=""):
        self.port, self._console = free_port(), image.with_suffix(".log")
        board, console = BOARDS[architecture]
        kernel = f"root=/dev/vda2 console={console} quiet systemd.journald.forward_to_console=1"
        if drop_in:
            text = base64.b64encode(drop_in.encode()).decode()
            kernel += f" systemd.set_credential_binary=systemd.unit-dropin.fallwatch.service:{text}"
        network = f"user,id=lan,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:8080"
        if broker:
            network += f",guestfwd=tcp:{BROKER}:1883-cmd:nc -N 127.0.0.1 {broker.port}"
        self._command = [
            *f"{board} -m 1G -display none -monitor stdio {options}".split(),
            # A nanosecond an instruction, so that a busy host trips none of the guest's time-outs.
            *("-icount", "shift=0"),
            *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img", "-append", kernel),
            *("-drive", f"file={image},format=raw,if=virtio", "-serial", f"file:{self._console}"),
            *("-netdev", network, "-device", "virtio-net-pci,netdev=lan,romfile="),
        ]

    @property
    def log(self):
        return self._console.read_text(errors="replace")

    def wait_until(self, condition):
        def is_met():
            time.sleep(0.5)  # asking costs the guest time
            assert self.process.poll() is None
            return condition()

        return wait_until(is_met, BOOT_SECONDS)

    def order(self, line):
        """A command for QEMU's monitor."""
        print(line, file=self.process.stdin, flush=True)

    def __enter__(self):
        self._console.write_text("")
        self.process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        )
        return self

    def __exit__(self, *_):
        """Cuts the power: whatever the guest has not written out is lost."""
        self.process.kill()
        self.process.communicate()
        print(self.log)
