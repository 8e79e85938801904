"""Packages that `pip install '.[all]'` cannot provide."""

import sys
from importlib.util import find_spec
from pathlib import Path

from sctumor.schema.errors import SetupError

CHECKOUT_ENVIRONMENTS = Path(__file__).parents[3] / ".tools/envs"


def require_gensim() -> None:
    if find_spec("gensim") is None:
        raise SetupError(
            "SCellBOW needs gensim, and PyPI has no build of it for Python 3.14. Get conda-forge's: run `make setup` "
            "and use its .venv, or run `conda create -n sctumor -c conda-forge python=3.14 gensim` and install "
            "'.[all]' there with pip. The container and conda profiles have it."
        )


def find_infercnvpy_interpreter() -> Path:
    """This interpreter if it has infercnvpy, and otherwise that of the checkout's environment."""
    if find_spec("infercnvpy") is not None:
        return Path(sys.executable)
    if (interpreter := CHECKOUT_ENVIRONMENTS / "infercnvpy/bin/python").exists():
        return interpreter
    raise SetupError(
        "cna_engine is infercnvpy, which is not installed. Run `make .tools/envs/infercnvpy/installed` in the "
        "checkout, or `pip install '.[infercnvpy]'`, which downgrades NumPy and scanpy."
    )
