"""Install DM Workbench into `.venv` if that is needed, then run it. It needs only Python 3.11 or later.

python3 run.py           open the app
python3 run.py test      run every check and test
python3 run.py ARGS…     run `dm ARGS…`
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CHECKS = (
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("mypy",),
    ("lint-imports",),
    ("pytest", "--numprocesses=3", "--dist=loadgroup", "--no-loadscope-reorder"),  # browser tests mostly wait
)


def call(*command: "str | Path", cwd: "Path | None" = ROOT) -> None:
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def install(lock: str) -> None:
    """Install a lock file and this checkout, unless that was done since either last changed or moved."""
    wanted = hashlib.sha256(
        b"".join([bytes(ROOT), *((ROOT / f).read_bytes() for f in (lock, "pyproject.toml"))])
    )
    stamp = ENVIRONMENT / f"{lock}.installed"
    if stamp.exists() and stamp.read_text() == wanted.hexdigest():
        return
    print(f"Installing into {ENVIRONMENT}. The first time takes a few minutes.", file=sys.stderr)
    if not (TOOLS / "pip").exists() and not (TOOLS / "pip.exe").exists():
        call(sys.executable, "-m", "venv", ENVIRONMENT)
    call(TOOLS / "python", "-m", "pip", "install", "--quiet", "--requirement", lock)
    call(TOOLS / "python", "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ".")
    stamp.write_text(wanted.hexdigest())


def main(arguments: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"DM Workbench needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if arguments == ["test"]:
        install("requirements-dev.txt")
        for tool, *options in CHECKS:
            call(TOOLS / tool, *options)
        return
    install("requirements.txt")
    if not arguments or arguments[0] in ("--project", "--port", "--no-browser"):
        arguments = ["app", *arguments]
    if os.name == "posix":
        os.execv(TOOLS / "dm", ["dm", *arguments])
    call(TOOLS / "dm", *arguments, cwd=None)


if __name__ == "__main__":
    main(sys.argv[1:])
