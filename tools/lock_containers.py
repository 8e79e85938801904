"""Pin the packages of every image and of every outside tool's environment, for Linux.

    python tools/lock_containers.py [--upgrade] [IMAGE ...]

The pipeline's own images are resolved together from pyproject.toml, so they agree on every package. Existing pins are
kept where they still fit, unless --upgrade is given.
"""

import argparse
import hashlib
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
READERS = [name for name in PROJECT["dependencies"] if name.startswith(("pyarrow", "rdata"))]
TORCH = [name for name in PROJECT["dependencies"] if name.startswith("torch")]
HARMONY = [name for name in PROJECT["dependencies"] if name.startswith("harmonypy")]
PILEUP = [name for name in PROJECT["dependencies"] if name.startswith(("loky", "pysam"))]
SCIKIT_LEARN = [name for name in PROJECT["dependencies"] if name.startswith("scikit-learn")]
BASE = [name for name in PROJECT["dependencies"] if name not in READERS + TORCH + PILEUP + HARMONY + SCIKIT_LEARN]
# What each has beside the base. PyPI's torch is a CUDA build of 6 GB, so the other images take conda-forge's.
STEPS = {
    "qc": READERS,
    "cna": ["pyarrow"],
    "pileup": [*PILEUP, "pyarrow"],
    "call": [*SCIKIT_LEARN, "pyarrow"],
    "cuda": [*TORCH, "pyarrow"],
    "spatial": [],
    "cohort": HARMONY + SCIKIT_LEARN,
    "survival": [*EXTRAS["survival"], *READERS, *HARMONY],
    "report": EXTRAS["report"],
}
# numba supports no later NumPy than 2.5.
OUTSIDE = {
    "aeacus": ["aeacus==0.6.0", "numpy<2.6"],
    "copykat_python": ["copykat-python==1.1.0.post1", "anndata", "pandas<3"],
    "ikarus": [
        "ikarus==0.0.3",
        "numpy<1.24",
        "pandas<2",
        "scanpy<1.10",
        "anndata<0.10",
        "setuptools<80",
        "dask<2024",
        "matplotlib<3.8",
        "pyarrow<18",
    ],
    # It has the base too, since the CNA step runs in this image with --cna_engine infercnvpy.
    "infercnvpy": [*BASE, *EXTRAS["infercnvpy"], "leidenalg", "pyarrow"],
    "kopya": ["valius-kopya==2.2.0", "pynndescent<0.6"],
    "scmalignantfinder": ["scmalignantfinder==1.2.0", "setuptools<80", "pyarrow<18"],
    "commot": ["commot==0.0.3", "numpy<2", "pandas>=2.1,<2.2", "scanpy<1.11", "anndata<0.11", "setuptools<80"],
    # The tests' oracle for the attention layer. It has no image.
    "torch_geometric": ["torch-geometric"],
}
PYTHON_VERSION = "3.14.8"
# These tools require NumPy 1, which has no build for Python 3.14.
OLDER_PYTHON_VERSIONS = dict.fromkeys(["commot", "ikarus", "kopya", "scmalignantfinder"], "3.11.17")
# Packages from conda-forge, each with a pattern of the PyPI packages that it replaces. PyPI has no wheel of gensim,
# pycairo or this h5py.
TORCH_CPU = {"pytorch 2.10.* cpu_generic*": "torch|triton|nvidia-.*|cuda-.*"}
FROM_CONDA = {
    "call": TORCH_CPU,
    "aeacus": TORCH_CPU,
    "torch_geometric": TORCH_CPU,
    "survival": {"gensim=4.4.0": "gensim"},
    "copykat_python": {"pycairo=1.29": "pycairo"},
    "scmalignantfinder": {"h5py=3.7.0": "h5py"},
}
HEADER = "Written by tools/lock_containers.py."


def resolve_pins(
    requirements: list[str], constraints: list[str], preferences: list[str], python_version: str = PYTHON_VERSION
) -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        files = {"requirements": requirements, "constraints": constraints, "pinned.txt": preferences}
        for name, lines in files.items():
            Path(directory, name).write_text("\n".join(lines))
        options = ["--quiet", "--no-header", "--no-annotate", "--python-platform=x86_64-manylinux_2_28"]
        command = ["uv", "pip", "compile", *options, f"--python-version={python_version}", "--no-emit-package=ecos"]
        subprocess.run([*command, "requirements", "-c", "constraints", "-o", "pinned.txt"], cwd=directory, check=True)
        return Path(directory, "pinned.txt").read_text().split()


def read_pins(*images: str) -> list[str]:
    paths = [ROOT / f"containers/{image}/requirements.txt" for image in images]
    return [line for path in paths if path.exists() for line in path.read_text().splitlines() if line[0] not in "#-"]


def write_lists(image: str, lines: list[str]) -> None:
    directory, conda_packages = ROOT / "containers" / image, FROM_CONDA.get(image, {})
    directory.mkdir(exist_ok=True)
    lines = [line for line in lines if not any(re.match(f"({names})==", line) for names in conda_packages.values())]
    (directory / "requirements.txt").write_text("\n".join([f"# {HEADER}", *lines, ""]))
    pins = read_pins(image, *["base"] * lines[0].startswith("-r"))
    # Nextflow identifies an environment by this file's text alone, so the text must change with the pins.
    digest = hashlib.sha256(" ".join(pins).encode()).hexdigest()[:12]
    python = f"python={OLDER_PYTHON_VERSIONS.get(image, PYTHON_VERSION)}"
    packages = "".join(f"  - {package}\n" for package in [python, "pip", *conda_packages])
    (directory / "environment.yml").write_text(
        f"# {HEADER} Pins: {digest}\nchannels: [conda-forge, nodefaults]\n"
        f"dependencies:\n{packages}  - pip: [-r requirements.txt]\n"
    )


def lock_steps(*, upgrade: bool) -> None:
    requirements = BASE + [name for names in STEPS.values() for name in names]
    joint_pins = resolve_pins(requirements, [], [] if upgrade else read_pins("base", *STEPS))
    base_pins = resolve_pins(BASE, joint_pins, [])
    write_lists("base", base_pins)
    for image, extra_requirements in STEPS.items():
        pins = resolve_pins(BASE + extra_requirements, joint_pins, [])
        write_lists(image, ["-r ../base/requirements.txt", *(pin for pin in pins if pin not in base_pins)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", default=["base", *OUTSIDE])
    parser.add_argument("--upgrade", action="store_true", help="Take the latest release of each package.")
    arguments = parser.parse_args()
    if set(arguments.images) - set(OUTSIDE):
        lock_steps(upgrade=arguments.upgrade)
    for tool in set(arguments.images) & set(OUTSIDE):
        preferences = [] if arguments.upgrade else read_pins(tool)
        write_lists(tool, resolve_pins(OUTSIDE[tool], [], preferences, OLDER_PYTHON_VERSIONS.get(tool, PYTHON_VERSION)))
