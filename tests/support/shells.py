"""Typing at a real shell, on a terminal."""

import os
import pty
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

COMMANDS = {"bash": ["bash", "--norc", "-i"], "zsh": ["zsh", "-f", "-i"]}
SETUP = {
    "bash": "XDG_DATA_DIRS={folder}:/usr/share; . /usr/share/bash-completion/bash_completion",
    "zsh": "fpath=({folder}/zsh/*(/) $fpath); autoload compinit; compinit -u -D",
}


def completed(shell: str, share: Path, cwd: Path, lines: list[str]) -> list[str]:
    """The arguments that `auxtrace` gets from each line, whose tabs complete from `share`."""
    log = cwd / f".{shell}.log"
    keys = [SETUP[shell].format(folder=shlex.quote(str(share))),
            f'auxtrace() {{ printf "%s\\n" "$*" >>{log.name}; }}',
            *(f"auxtrace {line}" for line in lines), "exit", ""]
    keyboard, terminal = pty.openpty()
    environment = {"PATH": "/usr/bin:/bin", "TERM": "vt100", "HOME": str(cwd)}
    with subprocess.Popen(["timeout", "-s", "KILL", "300", "setsid", "-wc", *COMMANDS[shell]],
                          stdin=terminal, stdout=terminal, stderr=terminal, cwd=cwd,
                          env=environment):
        os.close(terminal)
        os.write(keyboard, "\n".join(keys).encode())
        # Reading fails once the shell has gone.
        with suppress(OSError):
            while os.read(keyboard, 1 << 16):
                pass
    os.close(keyboard)
    return log.read_text().splitlines()
