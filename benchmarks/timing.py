"""What every benchmark shares: a scratch folder, generated inputs, peers, and whole-process timing."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = Path(os.environ.get("DM_BENCH_WORK", ROOT / "benchmarks" / ".work"))
DATA = Path(os.environ.get("DM_TEST_DATA", ROOT.parent / "shared" / "data"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode
DM = [sys.executable, "-m", "dm_lib.cli.main"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.megabytes:6,.0f} MB"


def customers(rows, seed=1, shift=False, suffix=".csv"):
    """A generated customer table with 33 columns, made once."""
    path = WORK / f"customers-{rows}-{seed}{'-shifted' * shift}{suffix}"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        maker = [sys.executable, DATA.parent / "tools" / "make_customers.py"]
        subprocess.run([*maker, str(rows), path, "--seed", str(seed), *["--shift"] * shift], check=True)
    return path


def peer_python(name, *packages):
    """The interpreter of a peer's own environment, installed on first use."""
    python = WORK / f"peer-{name}" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def timed(command, repeats=3, ok=(0,)):
    """The median wall time and the peak memory of a whole process."""
    seconds, megabytes = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        megabytes.append(usage.ru_maxrss / 1024)
        if os.waitstatus_to_exitcode(status) not in ok:
            raise SystemExit(f"Failed: {command}")
    return Timing(statistics.median(seconds), max(megabytes))
