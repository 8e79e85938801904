"""Rules of the repository that a change can break unnoticed."""

import ast
import json
import re
import subprocess
import sys

import generate
import jsonschema
import pytest

from sctumor.cli.commands import ARGPARSE_COMMANDS
from sctumor.runtime.digests import ImportGraph
from sctumor.schema.constants import VERSION

LAYERS = [("schema", "runtime", "reference"), ("algorithms",), ("io", "pp"), ("tl",), ("pl", "report", "benchmark")]
LAYERS += [("api", "cli")]
LAYER_INDEX = {package: index for index, packages in enumerate(LAYERS) for package in packages}
# The module, and the higher package that it may import.
LAYER_EXCEPTIONS = {
    ("schema.copy_number", "algorithms"),  # the typed view recomputes the smoothed profiles, which are not stored
    ("io.sample_files", "pl"),  # a sample's result directory includes its figures
}


@pytest.fixture(scope="module")
def graph():
    return ImportGraph()


def test_no_module_imports_a_higher_layer(graph):
    upward_imports = {
        (name.removeprefix("sctumor."), imported.split(".")[1])
        for name, path in graph.modules.items()
        for imported in graph.list_imports(path)
        if name != "sctumor" and imported.startswith("sctumor.")
        if LAYER_INDEX[imported.split(".")[1]] > LAYER_INDEX[name.split(".")[1]]
    }
    assert upward_imports == LAYER_EXCEPTIONS


def test_algorithms_import_no_options_and_no_plotting(graph):
    forbidden = {"sctumor.schema.options", "matplotlib", "matplotlib.figure", "matplotlib.pyplot", "html"}
    paths = {name: path for name, path in graph.modules.items() if name.startswith("sctumor.algorithms")}
    assert [name for name, path in paths.items() if graph.list_imports(path) & forbidden] == []


@pytest.mark.parametrize(
    ("module", "library"),
    [("cli.check", "numpy"), ("pp.qc", "torch"), ("tl.copy_number", "torch"), ("report.sections", "anndata")],
)
def test_a_step_loads_no_heavy_library_that_it_does_not_need(module, library, root):
    code = f"import sys, sctumor.{module}; sys.exit('{library}' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=root / "bin").returncode == 0


@pytest.mark.parametrize("name", ARGPARSE_COMMANDS)
def test_the_commands_of_outside_environments_need_only_the_standard_library_of_python_3_11(name, graph, root):
    command = [sys.executable, "-S", "-E", "-v", root / "bin/sctumor-cli", name, "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = re.findall(r"^import '(sctumor[\w.]*)'", log, re.M)
    assert f"sctumor.cli.{name}" in modules
    for module in modules:
        ast.parse(graph.modules[module].read_bytes(), module, feature_version=(3, 11))


def test_generated_files_are_current():
    assert [path.name for path, text in generate.generate_files().items() if path.read_text() != text] == []


def test_schemas_are_valid_and_the_versions_agree(root):
    for name in ("nextflow_schema.json", "assets/schema_input.json"):
        jsonschema.Draft202012Validator.check_schema(json.loads((root / name).read_text()))
    assert f"version = '{VERSION}'" in (root / "nextflow.config").read_text()


def test_bin_fits_in_a_cloud_task_and_the_demo_is_small(root):
    sizes = [path.stat().st_size for path in (root / "bin").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert max(sizes) < 1e6
    assert sum(sizes) < 5e6
    assert sum(path.stat().st_size for path in (root / "assets/demo").iterdir()) < 5e6
