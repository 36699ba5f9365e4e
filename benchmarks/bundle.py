"""The source, and the packages that `python -m benchmarks gpu` needs and a GPU machine lacks, as one zip file."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
LIMIT = 64 * 2**20
# PyTorch, NumPy, SciPy, PyArrow, OpenCV and scikit-learn are the machine's, with what they depend on.
PACKAGES = """
    annotated-types click cloudpickle colorama d3rlpy dataclasses-json farama-notifications gym-notices gymnasium h5py
    marshmallow msgspec mypy-extensions packaging polars polars-runtime-32 pydantic pydantic-core pydantic-settings
    python-dotenv safetensors structlog tqdm typing-extensions typing-inspect typing-inspection
"""
TARGET = ["--python-version=3.12", "--only-binary=:all:", *(f"--platform=manylinux_2_{n}_x86_64" for n in (17, 24, 28))]


def make(path: Path) -> int:
    """For Python 3.12 on x86-64 Linux, at the versions in constraints.txt. Returns its size in bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", scratch]
        install += ["--constraint", str(ROOT / "constraints.txt")]
        subprocess.run([*install, *TARGET, *PACKAGES.split()], check=True)
        subprocess.run([*install, "gym"], check=True)  # it has no wheel, and is plain Python
        for package in ("decision_value", "benchmarks"):
            shutil.copytree(ROOT / package, Path(scratch, package), ignore=shutil.ignore_patterns("__pycache__"))
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as bundle:
            for file in sorted(Path(scratch).rglob("*")):
                bundle.write(file, file.relative_to(scratch))
    if (size := path.stat().st_size) > LIMIT:
        raise RuntimeError(f"{path} holds {size / 2**20:.0f} MiB, over the limit of {LIMIT // 2**20}.")
    return size
