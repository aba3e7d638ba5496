"""A sound card made of PulseAudio: whatever is played on it can be recorded from it."""

import os
import subprocess

from support.servers import Server


class Pulse(Server):
    """`env` points ALSA at it. Its devices are `default` and `USB_Mic`."""

    def __init__(self, program, folder, rate=48_000):
        self._socket = folder / "socket"
        pulse = f'{{ type pulse; server "unix:{self._socket}" }}'
        (folder / "asound.conf").write_text(f"pcm.!default {pulse}\npcm.USB_Mic {pulse}\n")
        self.env = {"ALSA_CONFIG_PATH": str(folder / "asound.conf")}
        self.command = ["env", f"HOME={folder}", f"XDG_RUNTIME_DIR={folder}", program, "-n"]
        self.command += ["--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"]
        self.command += ["-L", f"module-null-sink rate={rate} format=float32le norewinds=1"]
        self.command += [
            "-L",
            f"module-native-protocol-unix socket={self._socket} auth-anonymous=1",
        ]

    def ready(self):
        return self._socket.exists()

    def client(self, *command, **options):
        env = {**os.environ, "PULSE_SERVER": f"unix:{self._socket}"}
        return subprocess.Popen(command, env=env, **options)
