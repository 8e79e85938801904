"""The cohort's AnnData, its sheet and its drivers."""

import json
import shutil
import tarfile

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from sctumor import InputError, io, pl, tl
from sctumor.algorithms.cohort.genes import build_gene_union
from sctumor.cli import main
from sctumor.io.design import read_design
from sctumor.report.cohort_output import ANALYSES


@pytest.fixture(scope="module")
def stored(root, tmp_path_factory):
    """Results of format 1: cells, a slide and a failed sample."""
    directory = tmp_path_factory.mktemp("stored")
    with tarfile.open(root / "tests/format_1/results.tar.xz") as archive:
        archive.extractall(directory)
    (directory / "broken").mkdir()
    outcome = {"format_version": 1, "sample": "broken", "verdict": "failed", "why": "The file is empty."}
    (directory / "broken/summary.json").write_text(json.dumps(outcome))
    return directory


@pytest.fixture(scope="module")
def samples(stored):
    """The same cells twice. The second copy has a batch effect, and lacks some genes."""
    first = io.read_results(stored / "cells")
    second = first[:, np.arange(first.n_vars) % 10 > 0].copy()
    factors = np.random.default_rng(0).choice([1, 5], second.n_vars, p=[0.7, 0.3])
    second.X = second.X.multiply(factors).tocsr()
    return {"b": second, "a": first}


@pytest.fixture(scope="module")
def cohort(samples, stored):
    sheet = pd.DataFrame({"Sample": ["B", "a"], "Condition": ["late", "early"]})
    return tl.integrate_samples(samples | {name: stored / name for name in ("slide", "broken")}, sheet=sheet)


def test_the_cohort_has_every_count_and_call_and_says_what_it_left_out(cohort, samples):
    for name, sample in samples.items():
        part = cohort[cohort.obs["sample"] == name]
        assert list(part.obs["barcode"]) == list(sample.obs_names)
        assert list(part.obs["call"]) == list(sample.obs["call"])
        assert np.array_equal(part.X.sum(axis=1), sample.X.sum(axis=1))
        assert (part[:, "CD74"].X != sample[:, "CD74"].X).nnz == 0
        assert "predicted_cell_type" not in sample.obs
    assert list(cohort.varm["measured"].sum(axis=0)) == [samples["a"].n_vars, samples["b"].n_vars]
    assert list(cohort.obs["condition"].cat.categories) == ["late", "early"]
    assert set(json.loads(cohort.uns["sctumor"]["integration"])["left_out"]) == {"slide", "broken"}


def test_the_microenvironment_is_integrated_and_malignant_cells_are_not(cohort):
    before, after = (cohort.obsm[key].reshape(2, cohort.n_obs // 2, -1) for key in ("X_pca", "X_integrated"))
    is_malignant = (cohort.obs["call"] == "malignant").to_numpy()[: cohort.n_obs // 2]
    assert np.array_equal(before[:, is_malignant], after[:, is_malignant])
    shifts = [np.linalg.norm((values[0] - values[1])[~is_malignant].mean(axis=0)) for values in (before, after)]
    assert shifts[1] < 0.3 * shifts[0]


def test_the_composition_and_the_figures(cohort):
    table = tl.count_cell_types(cohort)
    assert table.query("cell_type == 'malignant'")["cells"].sum() == (cohort.obs["call"] == "malignant").sum()
    assert table.groupby("condition")["fraction"].sum().to_dict() == pytest.approx({"early": 1, "late": 1})
    assert [len(axes.collections[0].get_offsets()) for axes in pl.plot_cohort_umap(cohort).axes] == [cohort.n_obs] * 3
    axes = Figure().add_subplot()
    pl.plot_sample_umaps(cohort, "b", ax=axes)
    assert axes.get_title("left") == f"b ({cohort.n_obs // 2})"


def test_one_sample_is_no_cohort(stored):
    with pytest.raises(InputError, match=r"There are 1 single-cell sample\(s\)"):
        tl.integrate_samples(stored)


def test_mouse_genes_take_their_orthologs_names_only_beside_human_samples():
    human = pd.DataFrame({"chromosome": "chr17", "human_symbol": ["TP53", "GBA"]}, ["TP53", "GBA"])
    mouse = pd.DataFrame({"chromosome": "chr11", "human_symbol": ["TP53", ""]}, ["Trp53", "Xlr"])
    union = build_gene_union([mouse, human], ["mouse", "human"])
    assert union.genes["n_samples"].to_dict() == {"GBA1": 1, "TP53": 2, "Xlr": 1}
    assert union.genes["chromosome"]["TP53"] == "chr17"
    assert list(build_gene_union([mouse, mouse], ["mouse"] * 2).genes.index) == ["Trp53", "Xlr"]


def test_a_sheet_as_people_type_it(tmp_path):
    (path := tmp_path / "s.csv").write_text("Sample;Patient;Condition\n'=b;p1;Pre \nother;;x\n007;P1;pre\nc;NA;\n")
    assert read_design(path, ["007", "=b", "c"]).reset_index().to_numpy().tolist() == [
        ["=b", "p1", "Pre"],
        ["007", "p1", "Pre"],
        ["c", "c", ""],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,condition\nb,x\n", "no row for the sample 'a'"),
        ("sample,condition\na,x\nA,y\n", "more than one row for the sample 'a'"),
        ("sample,treatment\na,x\n", "must have the column sample, and patient or condition"),
        ("sample,patient,conditon\na,x,y\n", "Did you mean 'condition'"),
    ],
)
def test_an_ambiguous_sheet_is_refused(text, message, tmp_path):
    (path := tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_design(path, ["a"])


def test_drivers_by_clone_and_their_oncoprint(stored, tmp_path):
    shutil.copytree(stored / "cells", tmp_path, dirs_exist_ok=True)
    assert tl.tabulate_drivers(tmp_path).empty  # format 1 has no genes.tsv
    rows = [
        ["MYC", "oncogene", 0.5, "gain"],
        ["ERBB2", "oncogene", 2.0, "amplification"],
        ["PTEN", "tumor_suppressor", 0.5, "gain"],
        ["NOTCH1", "both", 0.0, "neutral"],
        ["CD74", "", 2.0, "amplification"],
    ]
    genes = pd.DataFrame(rows, columns=["gene", "driver_role", "log2_ratio", "state"])
    genes.assign(clone="clone1", chromosome="chr1").to_csv(tmp_path / "genes.tsv", sep="\t", index=False)
    table = tl.tabulate_drivers(tmp_path, sheet=pd.DataFrame({"sample": ["cells"], "patient": "P1"})).set_index("gene")
    assert table["matches_role"].to_dict() == {"MYC": True, "ERBB2": True, "PTEN": False, "NOTCH1": False}
    clone_size = (pd.read_csv(tmp_path / "cells.tsv", sep="\t")["clone"] == "clone1").sum()
    assert list(table.loc["MYC", ["patient", "cells"]]) == ["P1", clone_size]
    labels = pl.plot_oncoprint(table.reset_index()).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["ERBB2 (1 of 1)", "MYC (1 of 1)"]


def test_the_command_streams_the_same_cohort_and_one_failed_analysis_stops_no_other(stored, tmp_path, monkeypatch):
    def raise_input_error(_):
        raise InputError("Nothing to see.")

    analyses = {"cohort": ANALYSES["cohort"]._replace(write_results=raise_input_error)}
    monkeypatch.setattr("sctumor.report.cohort_output.ANALYSES", analyses | {"c": ANALYSES["cohort_conditions"]})
    copy = shutil.copytree(stored / "cells", tmp_path / "copy")
    (copy / "cells.h5ad").rename(copy / "copy.h5ad")
    (copy / "summary.json").write_text(json.dumps(json.loads((copy / "summary.json").read_text()) | {"sample": "copy"}))
    (sheet := tmp_path / "s.csv").write_text("sample,condition\ncells,<b>x\ncopy,=y\n")
    outdir, arguments = tmp_path / "out", ["integrate", str(stored), str(copy), f"--outdir={tmp_path}/out"]
    assert main([*arguments, f"--sheet={sheet}", f"--content={tmp_path}"]) == 0

    problems = json.loads((outdir / "cohort.json").read_text())["problems"]
    assert (problems["Cohort"], "Too few patients" in problems["Conditions"]) == ("Nothing to see.", True)
    html = json.loads((tmp_path / "c_mqc.json").read_text())["data"]
    assert ("=y against &lt;b&gt;x" in html, "<b>" in html) == (True, False)
    expression = pd.read_csv(outdir / "differential_expression.tsv", sep="\t")
    assert (set(expression["contrast"]), set(expression["log2_fold_change"])) == ({"'=y_vs_<b>x"}, {0})
    actual, expected = anndata.read_h5ad(outdir / "cohort.h5ad"), tl.integrate_samples([copy, stored], sheet=sheet)
    assert (actual.X != expected.X).nnz == 0
    assert np.array_equal(actual.obsm["X_integrated"], expected.obsm["X_integrated"])
    assert tl.count_cell_types(actual).to_dict() == tl.count_cell_types(expected).to_dict()
