import gc
import inspect
import subprocess
import textwrap
from pathlib import Path

import anndata
import numpy as np
import pytest
from hypothesis import settings

import sctumor

ROOT = Path(__file__).parents[1]
LONGEST_FILES = ("test_demo.py", "test_cohort.py", "test_stubs.py", "test_options.py", "test_public_samples.py")

gc.set_threshold(200_000)  # as in the command line: the imports leave a million long-lived objects

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Also run the tests marked slow.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.parent.name == "pipeline" or "shared" in item.fixturenames:
            item.add_marker(pytest.mark.integration)
        if item.get_closest_marker("slow") and not config.getoption("slow"):
            item.add_marker(pytest.mark.skip(reason=f"{item.originalname} is slow: make test-all runs it"))
    # The longest files first and the shortest last, so that the workers end together.
    integration_files = {item.path for item in items if item.get_closest_marker("integration")}
    items.sort(key=lambda item: (item.path.name not in LONGEST_FILES, item.path not in integration_files))


@pytest.fixture(scope="session")
def find_environment():
    def find(name):
        if not (ROOT / f".tools/envs/{name}/installed").exists():
            pytest.skip(f"no {name}: make .tools/envs/{name}/installed")
        return ROOT / ".tools/envs" / name

    return find


@pytest.fixture
def run_oracle(find_environment, tmp_path):
    """Call a self-contained function of arrays in an outside tool's environment, and return its array."""

    def run(environment, function, **arrays):
        np.savez(tmp_path / "arguments.npz", **arrays)
        call = f"np.save('result.npy', {function.__name__}(**np.load('arguments.npz')))"
        script = f"import numpy as np\n{textwrap.dedent(inspect.getsource(function))}\n{call}"
        subprocess.run([find_environment(environment) / "bin/python", "-c", script], cwd=tmp_path, check=True)
        return np.load(tmp_path / "result.npy")

    return run


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The labelled public samples, which are not part of the repository."""
    directory = ROOT.parent / "shared/data"
    if not directory.is_dir():
        pytest.skip("no ../shared/data")
    return directory


@pytest.fixture(scope="session")
def demo():
    """500 real cells of an ovarian carcinoma. Shared by all tests: copy before changing it."""
    return anndata.read_h5ad(ROOT / "assets/demo/OV11.h5ad")


@pytest.fixture(scope="session")
def small(demo):
    return demo[np.arange(200) * 5 // 2].copy()


@pytest.fixture(scope="session")
def healthy(demo):
    return demo[demo.obs["malignant"] == "normal"].copy()


@pytest.fixture(scope="session")
def demo_result(demo):
    return sctumor.run(demo)


@pytest.fixture(scope="session")
def small_result(small):
    return sctumor.run(small)


@pytest.fixture(scope="session")
def slide():
    """Spots mixed from the demo's cells, with their true tumor fraction."""
    return anndata.read_h5ad(ROOT / "assets/demo/simulated_slide.h5ad")


@pytest.fixture(scope="session")
def finished(demo, slide, tmp_path_factory):
    """The results of the demo's cells and of its slide, in folders of those names."""
    directory = tmp_path_factory.mktemp("finished")
    for name, adata in (("cells", demo), ("slide", slide)):
        sctumor.run(adata, sample=name, outdir=directory / name)
    return directory


@pytest.fixture
def rng():
    return np.random.default_rng(0)
