import json
import os
import shutil
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from mixtures import simulate_bulk_cohort
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import nelson_aalen_estimator
from sksurv.util import Surv

import sctumor
from sctumor.algorithms.survival import algebra, validation
from sctumor.algorithms.survival.doc2vec import TrainingSchedule
from sctumor.algorithms.survival.queries import parse_queries
from sctumor.algorithms.survival.risk import compute_martingale_residuals
from sctumor.cli import main
from sctumor.io.survival_files import write_ranking_tables, write_subpopulation_tables
from sctumor.report.survival import create_ranking_section
from sctumor.schema.survival_data import MalignantCells, Ranking
from sctumor.tl.survival import rank_groups

pytestmark = pytest.mark.integration

SUBPOPULATION_TABLES = ("cells.tsv", "markers.tsv", "pathways.tsv", "composition.tsv")
SHEET = pd.DataFrame({"sample": ["grouped", "cells"], "patient": ["P2", "P1"], "condition": ["before", "after"]})
RANKING_TABLES = ("validation.json", "risk.tsv", "resampled_risk.tsv", "curves.tsv")


@given(st.integers(0, 999))
def test_concordance_and_residuals_are_scikit_survivals_with_ties(seed):
    rng = np.random.default_rng(seed)
    y, risk = Surv.from_arrays(np.arange(30) % 3 > 0, rng.integers(1, 12, 30)), rng.integers(5, size=30).astype(float)
    assert validation.compute_concordance(risk[None], y)[0] == pytest.approx(
        concordance_index_censored(y["event"], y["time"], risk)[0]
    )
    times, hazard = nelson_aalen_estimator(y["event"], y["time"])
    np.testing.assert_allclose(compute_martingale_residuals(y), y["event"] - hazard[np.searchsorted(times, y["time"])])


@pytest.mark.slow
def test_noise_features_have_chance_concordance(rng):
    y, noise = Surv.from_arrays(rng.random(80) < 0.7, rng.exponential(size=80)), rng.normal(size=(80, 32))
    concordances, _ = validation.cross_validate_models(
        noise, noise, -np.log(y["time"])[:, None] + rng.normal(0, 0.3, (80, 1)), y, 0
    )
    assert concordances["model"].interval[0] < 0.5
    assert min(concordances[name].concordance for name in ("covariates", "model_with_covariates")) > 0.8


def test_queries_are_parsed_with_plus_signs_and_parentheses_in_names():
    groups = ["HER2+", "ER+", "basal (like)", "rest"]
    queries, problems = parse_queries(
        "T - (her2+ + ER+); t-(rest+basal (like)); T - ER+; T - x; HER2++ER++rest+basal (like)", groups
    )
    assert queries[4:] == [("HER2+", "ER+"), ("basal (like)", "rest")]
    assert ["T - x" in problems[0], "whole tumor" in problems[1]] == [True, True]


def run_command(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def read_record(adata, key, name):
    return json.loads(adata.uns["sctumor"][key][name])


def assert_same_files(directory, expected_directory, names):
    for name in names:
        assert (directory / name).read_text() == (expected_directory / name).read_text(), name


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("survival")


@pytest.fixture(scope="module")
def sample(demo, directory):
    """The demo, called, whose malignant cells are in three groups that each overexpress 100 genes."""
    cells, group_codes, counts = demo.copy(), np.arange(demo.n_obs) % 3, demo.X.toarray()
    is_malignant = (demo.obs["malignant"] == "malignant").to_numpy()
    abundant_genes = np.argsort(-counts.sum(axis=0))[200:500]
    counts[:, abundant_genes] *= 1 + 2 * (group_codes[:, None] == np.arange(300) % 3) * is_malignant[:, None]
    cells.X, cells.obs["Cluster"] = counts, np.array(["a", "=b/1", "c"])[group_codes]
    cells.obs["group_code"], cells.obs["sample"] = group_codes, "the user's"
    cells.obs.loc[cells.obs_names[is_malignant][:2], "Cluster"] = "tiny"
    return sctumor.run(cells, sample="grouped", outdir=directory / "sample").adata


def simulate_cohort(sample, effect):
    """Patients whose hazard depends on their fraction of the group c."""
    tumor = sample[sample.obs["malignant"] == "malignant"]
    return simulate_bulk_cohort(tumor, tumor.obs["group_code"].to_numpy(), 2, effect, 120, np.random.default_rng(0))


@pytest.fixture(scope="module")
def cohort(sample):
    return sctumor.io.read_bulk_cohort(simulate_cohort(sample, 1.2))


@pytest.fixture(scope="module")
def annotated_pair(sample, finished):
    """A copy of the sample after `find_subpopulations` with a result directory, and the returned cells."""
    annotated = sample.copy()
    return annotated, sctumor.tl.find_subpopulations([annotated, finished / "cells"], sheet=SHEET)


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    """The demo's run through Nextflow has the full forests."""
    for name, value in {"TREES": 8, "REPEATS": 1, "PERMUTATIONS": 5}.items():
        monkeypatch.setattr(validation, name, value)
    monkeypatch.setattr(algebra, "FORESTS", 4)
    monkeypatch.setattr(algebra, "BULK_TRAINING", TrainingSchedule(600, 500, 10))


@pytest.fixture(scope="module")
def marker_file(demo, directory):
    """Twenty of the genes that each group of `sample` overexpresses, and a set that the cells lack."""
    genes = demo.var_names[np.argsort(-demo.X.toarray().sum(axis=0))[200:260]]
    lines = [[name, "", *genes[index::3].str.lower()] for index, name in enumerate(["a", "=b/1", "c"])]
    path = directory / "States.GMT"
    path.write_text("".join("\t".join(line) + "\r\n" for line in [*lines, ["absent", "", "NOTAGENE"], ["empty"]]))
    return path


@pytest.mark.parametrize("rule", ["rebuild", pytest.param("subtract", marks=pytest.mark.slow)])
def test_the_group_that_sets_the_hazard_ranks_first(rule, sample, cohort, monkeypatch, tmp_path):
    monkeypatch.setattr(validation, "PERMUTATIONS", 100)
    adata, queries = sample.copy(), ["T - (a + =b/1)"]
    risk = sctumor.tl.rank_survival_risk(
        adata, cohort, survival_groups="Cluster", survival_queries=queries, algebra=rule
    )
    record = read_record(adata, "survival", "validation")
    assert (record["ranked"], record["concordance"] > 0.65, "tiny" in record["problems"][0]) == (True, True, True)
    assert (risk["group"][0], risk["rank"][0], risk["rank"].isna()[3]) == ("c", 1, True)
    assert risk["upper"][0] < 0 < risk["lower"][3]
    assert risk["p"][0] <= 0.02

    adata.write_h5ad(tmp_path / "ranked.h5ad")
    stored = anndata.read_h5ad(tmp_path / "ranked.h5ad")
    curves = Ranking.from_anndata(stored).curves.iloc[40]
    assert curves["T - c"] > curves["T"] > curves[risk["query"][3]]
    labels = sctumor.pl.plot_survival_risk(stored).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == list(risk["query"])


def test_a_rank_needs_an_interval_without_zero_and_a_significant_p():
    rows = [(0.2, 0.1, 0.3, 0.01), (-0.4, -0.5, -0.3, 1), (-0.3, -0.6, 0.1, 0.01), (-0.2, -0.3, -0.1, 0.04)]
    assert list(rank_groups(pd.DataFrame(rows, columns=["risk_change", "lower", "upper", "p"])).fillna(0)) == [
        4,
        0,
        0,
        3,
    ]


def test_arbitrary_groups_get_no_rank_from_a_valid_model(annotated_pair, cohort, monkeypatch, tmp_path):
    monkeypatch.setattr("sctumor.tl.survival.run_permutation_test", lambda *_: (0.005, 199))
    cells = annotated_pair[1].copy()
    cells.obs["arbitrary"] = np.arange(cells.n_obs) % 2
    assert sctumor.tl.rank_survival_risk(cells, cohort, survival_groups="arbitrary")["rank"].isna().all()
    assert [read_record(cells, "survival", "validation")[name] for name in ("validated", "ranked")] == [True, False]
    (tmp_path / "risk.png").touch()
    html = create_ranking_section(Ranking.from_anndata(cells), tmp_path)["data"]
    assert html.startswith("<p>Not ranked. The model predicts")
    assert "None of the 2 groups" in html


def test_marker_sets_recover_the_groups_that_overexpress_them(annotated_pair, cohort, marker_file):
    cells = annotated_pair[1][annotated_pair[1].obs["sample"] == "grouped"].copy()
    risk = sctumor.tl.rank_survival_risk(cells, cohort, survival_groups=marker_file)
    assert (cells.obs["marker_group"].astype(str) == cells.obs["Cluster"].astype(str)).mean() > 0.9
    assert risk["group"][risk["risk_change"].idxmin()] == "c"
    record = read_record(cells, "survival", "validation")
    assert (record["groups"], record["problems"][-1].endswith("absent, empty.")) == ("States.GMT", True)


def test_without_an_effect_there_is_no_ranking(sample, monkeypatch):
    monkeypatch.setattr(validation, "PERMUTATIONS", 100)
    adata = sample.copy()
    risk = sctumor.tl.rank_survival_risk(adata, sctumor.io.read_bulk_cohort(simulate_cohort(sample, 0)))
    record = read_record(adata, "survival", "validation")
    assert (record["ranked"], record["p"] > 0.01, risk["rank"].isna().all()) == (False, True, True)
    assert dict(zip(risk["group"], risk["cells"], strict=True)) == adata.obs["subpopulation"].value_counts().to_dict()


def test_one_command_separate_commands_and_the_api_give_the_same_tables(
    sample, annotated_pair, directory, finished, marker_file, root, tmp_path
):
    samples, bulk_path = tmp_path / "results/samples", tmp_path / "bulk.h5ad"
    for source in (directory / "sample", finished / "cells", finished / "slide"):
        shutil.copytree(source, samples / source.name)
    (samples / "broken").mkdir()
    failure = {"format_version": 1, "sample": "broken", "verdict": "failed", "why": "No barcodes."}
    (samples / "broken/summary.json").write_text(json.dumps(failure))
    simulate_cohort(sample, 1.2).write_h5ad(bulk_path)
    one, steps, api = tmp_path / "one", tmp_path / "steps", tmp_path / "api"

    (sheet := samples.parent / "cohort/samples.tsv").parent.mkdir()
    SHEET.to_csv(sheet, sep="\t", index=False)
    groups_option = f"--survival-groups={marker_file}"
    run_command("survival", samples.parent, "--expression", bulk_path, "--outdir", one, groups_option)
    assert list(json.loads((one / "subpopulations.json").read_text())["left_out"]) == ["broken", "slide"]
    assert [path.name for path in one.iterdir() if path.is_dir()] == []

    for name in ("sample", "cells"):
        run_command("extract", samples / name, "--output", tmp_path / f"{name}.h5")
    command = ["subpopulations", "sample.h5", "cells.h5", "--outdir=steps", "--groups=groups.h5"]
    command += [f"--sheet={sheet}", groups_option]
    environment = os.environ | {"PYTHONHASHSEED": "1", "OMP_NUM_THREADS": "3"}  # neither may affect the result
    subprocess.run([sys.executable, root / "bin/sctumor-cli", *command], cwd=tmp_path, env=environment, check=True)
    run_command("cohort", bulk_path, "--output", tmp_path / "cohort.h5")
    run_command("survival", tmp_path / "groups.h5", tmp_path / "cohort.h5", "--outdir", steps)
    assert_same_files(steps, one, SUBPOPULATION_TABLES + RANKING_TABLES)
    assert anndata.read_h5ad(tmp_path / "groups.h5").n_obs == annotated_pair[1].n_obs

    cells = annotated_pair[1].copy()
    sctumor.tl.rank_survival_risk(cells, sctumor.io.read_bulk_cohort(bulk_path), survival_groups=marker_file)
    api.mkdir()
    write_subpopulation_tables(MalignantCells(cells), api)
    write_ranking_tables(Ranking.from_anndata(cells), api)
    assert_same_files(api, one, SUBPOPULATION_TABLES + RANKING_TABLES)


def test_a_sample_is_annotated_in_place_and_keeps_its_data(sample, annotated_pair):
    annotated, cells = annotated_pair
    own_cells = cells[cells.obs["sample"] == "grouped"]
    barcodes = list(own_cells.obs["barcode"])
    assert list(annotated.obs["subpopulation"].dropna().items()) == list(
        zip(barcodes, own_cells.obs["subpopulation"], strict=True)
    )
    assert set(annotated.obs["call"][barcodes]) == {"malignant"}
    np.testing.assert_array_equal(annotated[barcodes].obsm["X_scellbow"], own_cells.obsm["X_scellbow"])
    assert np.isnan(annotated.obsm["X_scellbow"][annotated.obs["subpopulation"].isna()]).all()
    pd.testing.assert_frame_equal(annotated.obs[sample.obs.columns], sample.obs)
    np.testing.assert_array_equal(annotated.X, sample.X)
    np.testing.assert_array_equal(own_cells[:, "KRT18"].X.toarray(), sample[barcodes, "KRT18"].X)
    assert set(own_cells.obs["input_sample"]) == {"the user's"}
    assert set(cells.obs["group_code"].dropna()) == {"0", "1", "2"}


def test_either_object_is_stored_and_plotted(annotated_pair, tmp_path):
    for adata in annotated_pair:
        adata.copy().write_h5ad(tmp_path / "stored.h5ad")
        stored, axes = anndata.read_h5ad(tmp_path / "stored.h5ad"), Figure().subplots()
        lines = sctumor.pl.plot_subpopulations(stored).axes[0].lines
        assert sum(len(line.get_xdata()) for line in lines) == adata.obs["subpopulation"].count()
        assert sctumor.pl.plot_pathways(stored, ax=axes) is axes.figure
        pathways = adata.uns["sctumor"]["subpopulations"]["pathways"]
        assert (axes.images[0].get_array().shape, "HALLMARK_HYPOXIA" in pathways.index) == (
            (25, pathways.shape[1]),
            True,
        )
        by_condition = sctumor.pl.plot_subpopulation_composition(stored).axes[1]
        assert [label.get_text() for label in by_condition.get_xticklabels()] == ["before", "after"]
        assert sum(bar.get_height() for bar in by_condition.patches) == pytest.approx(2)


def test_the_composition_counts_each_patients_cells(annotated_pair):
    cells = annotated_pair[1]
    table = cells.uns["sctumor"]["subpopulations"]["composition"].query("cells > 0")
    factors = ["patient", "condition", "subpopulation"]
    assert table.set_index(factors)["cells"].to_dict() == cells.obs[factors].astype(str).value_counts().to_dict()


def test_one_group_gives_an_empty_table_that_is_stored(annotated_pair, cohort, tmp_path):
    cells = annotated_pair[1][annotated_pair[1].obs["subpopulation"] == "S1"].copy()
    assert sctumor.tl.rank_survival_risk(cells, cohort[:60]).empty
    cells.write_h5ad(tmp_path / "stored.h5ad")
    stored = anndata.read_h5ad(tmp_path / "stored.h5ad")
    assert read_record(stored, "survival", "validation")["cohort"]["patients"] == 60
    with pytest.raises(sctumor.InputError, match="nothing to rank"):
        sctumor.pl.plot_survival_risk(stored)


def test_invalid_arguments_are_named(demo, sample, annotated_pair, cohort, directory):
    find, rank, cells = sctumor.tl.find_subpopulations, sctumor.tl.rank_survival_risk, annotated_pair[1]
    (directory / "commas.gmt").write_text("a,,KRT8,KRT18,EPCAM\n")
    normalized = cells.copy()
    normalized.X = normalized.X.log1p()
    for call, message in (
        (lambda: find([sample, directory / "sample"]), "More than one sample is named 'grouped'"),
        (lambda: find({"P1": demo}), r"samples\['P1'\] has no calls"),
        (lambda: find([]), "samples is empty"),
        (lambda: find(sample, resolution=0), "resolution is 0"),
        (lambda: find(sample, pretrain="missing.npz"), "pretrain is missing.npz"),
        (lambda: rank(cells, demo), "cohort is not a bulk cohort"),
        (lambda: rank(cells, cohort[:20]), "20 patients"),
        (lambda: rank(cells, cohort, algebra="divide"), "algebra is 'divide'"),
        (lambda: rank(cells, cohort, survival_groups="missing"), "survival_groups is 'missing'"),
        (lambda: rank(cells, cohort, survival_groups="missing.gmt"), "missing.gmt does not exist"),
        (lambda: rank(cells, cohort, survival_groups=directory / "commas.gmt"), "separated by tabs"),
        (lambda: rank(normalized, cohort), "adata.X no longer has the counts"),
        (lambda: sctumor.pl.plot_subpopulations(sample), "adata has no subpopulations"),
    ):
        with pytest.raises(sctumor.InputError, match=message):
            call()


def test_commands_reject_conflicting_arguments(sample, directory, tmp_path, capsys):
    sample_directory, output = str(directory / "sample"), f"--outdir={tmp_path}/out"
    for arguments, message in (
        (["subpopulations", sample_directory, sample_directory, output], "More than one sample is named"),
        (["subpopulations", sample_directory, f"--outdir={sample_directory}"], "cells.tsv would be replaced"),
        (["subpopulations", sample_directory, output, "--survival-groups=missing"], "no column 'missing'"),
        (["survival", sample_directory, output], "--expression"),
        (["survival", "groups.h5", "cohort.h5", output, "--resolution=2"], "--resolution has no effect"),
    ):
        assert main(arguments) == 2
        assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
