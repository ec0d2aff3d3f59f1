"""A Slurm cluster of one node, on loopback, with all its files in one folder."""

import getpass
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# Only there to end a hang.
TIMEOUT_SECONDS = 120

# With NoInAddrAny the daemons listen on the address of the host's name, whatever NodeAddr says.
# A minimal system has no /etc/hosts to give that address.
LOCALHOST = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
int gethostname(char *name, size_t size) { strncpy(name, "localhost", size); return 0; }
int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                struct addrinfo **found) {
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(name && !strcmp(name, "localhost") ? "127.0.0.1" : name, port, hints, found);
}
"""

CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0
SlurmdParameters=config_overrides
PropagateResourceLimits=NONE
KillWait=1
MessageTimeout=60
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


def _free_ports() -> tuple[int, int]:
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports = _free_ports()
        self.env = {name: value for name, value in os.environ.items()
                    if not re.match("SLURM|SBATCH|SQUEUE|SCANCEL|SCONTROL|SINFO", name)}
        self.env["SLURM_CONF"] = str(folder / "slurm.conf")
        self._daemons: list[subprocess.Popen[bytes]] = []

    def __call__(self, *command: str) -> str:
        return subprocess.run(command, env=self.env, stdout=subprocess.PIPE, text=True, check=True,
                              timeout=TIMEOUT_SECONDS).stdout

    def job(self, name: str) -> dict[str, str]:
        return dict(re.findall(r"(\w+)=(\S*)", self("scontrol", "show", "job", name)))

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline or any(d.poll() is not None for d in self._daemons):
                logs = [log.read_text() for log in sorted(self.folder.glob("*.log"))]
                raise AssertionError("\n".join(["Slurm has stopped, or hangs:", *logs]))
            time.sleep(0.1)

    def listening_addresses(self) -> list[str]:
        """Those of the two ports, in the kernel's hex."""
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        return [row[1][:8] for row in rows if row[3] == "0A" and int(row[1][9:], 16) in self.ports]

    def _spawn(self, stack: ExitStack, name: str, *arguments: str) -> None:
        with (self.folder / f"{name}.log").open("w") as log:
            daemon = subprocess.Popen(
                [f"/usr/sbin/{name}", *arguments], stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                cwd=self.folder, env={**self.env, "LD_PRELOAD": str(self.folder / "localhost.so")})
        self._daemons.append(daemon)
        stack.callback(daemon.wait)
        stack.callback(daemon.kill)

    def _end_jobs(self) -> None:
        """A job would outlive the daemons."""
        self("scancel", "--partition=all")
        self.wait_for(lambda: not self("squeue", "--noheader"))

    def start(self, stack: ExitStack) -> None:
        folder = self.folder
        (folder / "slurm.conf").write_text(CONFIG.format(
            folder=folder, user=getpass.getuser(), controller_port=self.ports[0],
            node_port=self.ports[1]))
        # Nothing uses cgroups, but the plugin for version 2 would ask systemd for a scope.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "localhost.so"],
                       input=LOCALHOST, text=True, check=True)

        self._spawn(stack, "munged", "--foreground", f"--socket={folder}/munge.socket",
                    *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")))
        self.wait_for((folder / "munge.pid").exists)
        self._spawn(stack, "slurmctld", "-D")
        self.wait_for(self.listening_addresses)
        self._spawn(stack, "slurmd", "-D", "-N", "localhost")
        self.wait_for(lambda: self("sinfo", "--noheader", "--format=%T").strip() == "idle")
        stack.callback(self._end_jobs)


@contextmanager
def cluster() -> Iterator[Cluster]:
    with ExitStack() as stack:
        # munged wants a short path to its socket, which all may search.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slurm-", dir="/tmp")))
        folder.chmod(0o755)
        slurm = Cluster(folder)
        slurm.start(stack)
        yield slurm
