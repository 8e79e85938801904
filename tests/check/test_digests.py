"""The code digests, on a small package whose dependencies are known and on sctumor itself."""

import shutil

import pytest

from sctumor.cli.plan import compute_step_digests, list_step_files
from sctumor.runtime.digests import ImportGraph

LAZY_INIT = (
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from p.lazy.a import f\n    from p.lazy.b import g\n"
)
PACKAGE_FILES = {
    **dict.fromkeys(["__init__.py", "x.py", "worker.py", "lazy/a.py", "lazy/b.py", "scanned/c.py"], ""),
    **dict.fromkeys([f"reference/data/{name}.tsv" for name in ("genes_human", "genes_mouse", "arms")], ""),
    "y.py": "import p.x, p.entry",
    "lazy/__init__.py": LAZY_INIT,
    "scanned/__init__.py": "import pkgutil",
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import numpy", ""),
        ("def f():\n    from p.y import z", "x.py y.py"),
        ("from . import x", "x.py"),
        ("if TYPE_CHECKING:\n    import p.y\nelse:\n    import p.x", "x.py"),
        ("from p.lazy.a import f", "lazy/__init__.py lazy/a.py"),
        ("from p.lazy import g", "lazy/__init__.py lazy/b.py"),
        ("from p import lazy", "lazy/__init__.py lazy/a.py lazy/b.py"),
        ("import p.scanned", "scanned/__init__.py scanned/c.py"),
        ("run('worker.py', 'arms.tsv')", "worker.py reference/data/arms.tsv"),
        ("read(f'genes_{name}.tsv', f'{name}.tsv')", "reference/data/genes_human.tsv reference/data/genes_mouse.tsv"),
    ],
)
def test_each_kind_of_dependency_is_followed(source, expected, tmp_path):
    for name, text in (PACKAGE_FILES | {"entry.py": source}).items():
        (tmp_path / "p" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "p" / name).write_text(text)
    files = ImportGraph(tmp_path / "p").list_files(["p.entry"])
    assert {str(path.relative_to(tmp_path / "p")) for path in files} == {"__init__.py", "entry.py", *expected.split()}


@pytest.fixture(scope="module")
def list_dependent_steps():
    graph = ImportGraph()
    step_files = list_step_files(graph)

    def list_steps(pattern):
        paths = set(graph.directory.glob(pattern))
        assert paths
        return {step for step, files in step_files.items() if files & paths}

    return list_steps


@pytest.mark.parametrize("pattern", ["pl/*.py", "report/*.py", "algorithms/calling/**/*.py", "algorithms/network/*.py"])
def test_the_early_steps_depend_on_no_plot_report_or_caller(pattern, list_dependent_steps):
    assert list_dependent_steps(pattern) & {"split", "qc", "normals", "cna", "export"} == set()


def test_a_method_affects_only_itself_and_the_scores(list_dependent_steps, root):
    for path in (root / "bin/sctumor/benchmark/methods").glob("[!_]*.py"):
        assert list_dependent_steps(f"benchmark/methods/{path.name}") == {f"method:{path.stem}", "score"}


def test_data_files_and_workers_count_for_their_readers(list_dependent_steps, root):
    assert "cna" in list_dependent_steps("tl/infercnvpy_worker.py")
    assert list_dependent_steps("reference/data/cellchatdb_*") & {"qc", "call", "spatial"} == {"spatial"}
    names = [path.name for path in (root / "bin/sctumor/reference/data").iterdir()]
    unread_names = {name for name in names if not list_dependent_steps(f"reference/data/{name}")}
    assert unread_names == {"README.md", "resemblance.LICENSE"}


def test_a_digest_changes_with_the_content_and_not_with_the_location(list_dependent_steps, root, tmp_path):
    shutil.copytree(root / "bin", tmp_path / "bin", ignore=shutil.ignore_patterns("__pycache__"))
    path = tmp_path / "bin/sctumor/pl/sample.py"
    path.write_text(f"{path.read_text()}# edited\n")
    before, after = compute_step_digests(ImportGraph()), compute_step_digests(ImportGraph(tmp_path / "bin/sctumor"))
    changed_steps = {step for step in before if before[step] != after[step]}
    assert "call" in changed_steps
    assert changed_steps == list_dependent_steps("pl/sample.py")
