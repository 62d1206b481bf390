"""Install DM Workbench into `.venv` if that is needed, then run it. It needs only Python 3.11 or later.

python3 run.py           open the app
python3 run.py test      run every check and test; with --install-only, only prepare for that
python3 run.py ARGS…     run `dm ARGS…`
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("lint-imports",), ("mypy",))
TESTS = ("--numprocesses=3", "--dist=loadgroup", "--no-loadscope-reorder")  # browser tests often wait


def call(*command: "str | Path", cwd: "Path | None" = ROOT) -> None:
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def install(lock: str, uv: "str | None" = None) -> None:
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
    for what in (["--requirement", lock], ["--no-deps", "--editable", "."]):
        # uv is several times quicker, but knows nothing of an index that is set up for pip.
        if not uv or subprocess.call(
            [uv, "pip", "install", "--quiet", "--python", ENVIRONMENT, *what], cwd=ROOT
        ):
            call(TOOLS / "python", "-m", "pip", "install", "--quiet", *what)
    stamp.write_text(wanted.hexdigest())


def test() -> bool:
    """Run the checks beside the tests, and say whether all passed."""
    # The tests start hundreds of processes, each of which would compile its imports again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with subprocess.Popen([TOOLS / "pytest", *TESTS], cwd=ROOT) as tests:
        checks = [
            subprocess.run(
                [TOOLS / tool, *options], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            for tool, *options in CHECKS
        ]
    for command, check in zip(CHECKS, checks, strict=True):
        print(f"{' '.join(command)}: {'failed' if check.returncode else 'passed'}", flush=True)
        if check.returncode:
            sys.stdout.buffer.write(check.stdout)
    return not (tests.returncode or any(check.returncode for check in checks))


def main(arguments: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"DM Workbench needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if arguments in (["test"], ["test", "--install-only"]):
        install("requirements-dev.txt", shutil.which("uv"))
        sys.exit(0 if arguments[1:] or test() else 1)
    install("requirements.txt")
    if not arguments or arguments[0] in ("--project", "--port", "--no-browser"):
        arguments = ["app", *arguments]
    if os.name == "posix":
        os.execv(TOOLS / "dm", ["dm", *arguments])
    call(TOOLS / "dm", *arguments, cwd=None)


if __name__ == "__main__":
    main(sys.argv[1:])
