"""Real cells with planted changes, against each kind of baseline."""

import numpy as np
import pandas as pd
import pytest
from simulate import score_against_truth, simulate_arm_changes

import sctumor

pytestmark = pytest.mark.integration

ARMS = [f"{chromosome}{arm}" for chromosome in range(1, 23) for arm in "pq"]


def f1(adata, result):
    return score_against_truth(adata.obs["malignant"], result.cells["call"])["f1"]


@pytest.fixture(scope="module")
def biased(demo):
    """The demo on a platform that shifts every arm, in all cells alike, as much as a tumor would."""
    rng = np.random.default_rng(1)
    shifts = dict(zip(ARMS, 2 ** rng.normal(0, 0.3, len(ARMS)).clip(-1, 0.5), strict=True))
    return simulate_arm_changes(demo, np.ones(demo.n_obs, bool), shifts, rng)


def test_planted_arms_are_reported_at_their_size_and_place(healthy, rng):
    hosts = (healthy.obs["cell_type"] == "Fibroblast").to_numpy()
    result = sctumor.run(simulate_arm_changes(healthy, hosts, {"5q": 0.5, "8q": 1.5, "11p": 1.5}, rng))
    (clone,) = result.summary["clones"]
    assert (clone["gains"], clone["losses"]) == (["8q", "11p"], ["5q"])
    assert ((result.cells["call"] == "malignant") == hosts).mean() > 0.98
    ratio = result.arms.set_index("arm")["log2_ratio"]
    assert ratio["8q"] == pytest.approx(np.log2(1.5), abs=0.15)
    assert -1.1 < ratio["5q"] < -0.6
    (lost,) = result.segments.query("log2_ratio < -0.4").itertuples()
    assert lost.chromosome == "chr5"
    assert lost.start == pytest.approx(50e6, abs=8e6)  # the centromere
    assert lost.end > 175e6


def test_healthy_cells_hold_no_tumor_and_the_summary_says_how_hard_it_looked(healthy):
    summary = sctumor.run(healthy).summary
    assert (summary["verdict"], summary["counts"]["normal"]) == ("none_detected", healthy.n_obs)
    assert "near-diploid tumor" in summary["why"]
    assert summary["detection_limit"]["min_cells_in_own_cluster"] == 10
    assert 10 <= summary["detection_limit"]["min_cells"]["three_arms"] <= 50
    assert 0.1 < summary["false_positive_rate"]["held_out_cells"] / healthy.n_obs < 0.3
    assert summary["reference"]["cells"] + summary["false_positive_rate"]["held_out_cells"] <= healthy.n_obs


def test_a_sample_with_only_tumor_is_called_against_the_panel(demo):
    result = sctumor.run(demo[demo.obs["malignant"] == "malignant"].copy())
    assert (result.cells["call"] == "malignant").mean() >= 0.95
    assert result.summary["reference"]["sources"] == ["panel"]
    assert "panel alone" in result.summary["why"]


def test_eleven_tumor_cells_are_enough(demo):
    assert sctumor.run(demo[demo.obs["malignant"] == "malignant"][:11]).summary["counts"]["malignant"] >= 10


def test_a_shift_shared_by_distant_lineages_is_bias_and_not_a_tumor(biased):
    result = sctumor.run(biased)
    assert result.summary["reference"]["grounds"] == "shared_bias"
    assert f1(biased, result) > 0.95
    assert sctumor.run(biased[biased.obs["malignant"] == "normal"].copy()).summary["verdict"] == "none_detected"


def test_named_cells_set_the_baseline_where_nothing_is_flat(biased):
    two = biased[biased.obs["cell_type"].isin(["Fibroblast", "Epithelial"])].copy()
    result = sctumor.run(two, normal_column="cell_type", normal_values=["Fibroblast"])
    assert result.summary["reference"]["grounds"] == "named"
    assert f1(two, result) > 0.95


def test_a_reference_from_the_platform_removes_its_bias(biased):
    fibroblasts = biased[biased.obs["cell_type"] == "Fibroblast"].copy()
    others = biased[biased.obs["cell_type"].isin(["Macrophage", "Endothelial", "T_cell"])].copy()
    assert sctumor.run(fibroblasts).summary["verdict"] == "tumor"  # nothing in the sample can say otherwise
    summary = sctumor.run(fibroblasts, normal_reference=others).summary
    assert summary["counts"]["malignant"] == 0
    assert summary["reference"]["sources"][:2] == ["panel", "reference file"]


@pytest.mark.slow
def test_a_reference_from_another_platform_adds_no_bias(healthy, biased):
    foreign = biased[biased.obs["malignant"] == "normal"].copy()
    assert sctumor.run(healthy, normal_reference=foreign).summary["verdict"] == "none_detected"


def test_tumor_cells_named_normal_do_not_invert_the_calls(demo):
    result = sctumor.run(demo, normal_column="cell_type", normal_values="Epithelial")
    tumor = (demo.obs["malignant"] == "malignant").to_numpy()
    assert (result.cells["reason"][tumor] == "named normal, but carries a clone's changes").mean() > 0.95
    assert (result.cells["call"][~tumor] == "normal").mean() > 0.99
    assert result.summary["verdict"] == "weak_signal"


def test_the_infercnvpy_engine(demo, find_environment):
    find_environment("infercnvpy")
    result = sctumor.run(demo, cna_engine="infercnvpy")
    assert result.summary["cna"]["engine"] == "infercnvpy"
    assert result.summary["versions"]["infercnvpy"].startswith("0.6")
    assert f1(demo, result) > 0.9


@pytest.fixture(scope="module")
def ready(healthy):
    """A CNA matrix with a clone that the counts do not have: only the matrix can put it in the result."""
    rng = np.random.default_rng(2)
    names = [f"chr{c}:{start}-{start + 9_000_000}" for c in range(1, 23) for start in range(1, 100_000_000, 10_000_000)]
    table = pd.DataFrame(rng.normal(0, 0.1, (healthy.n_obs, len(names))), healthy.obs_names, names)
    clone = (healthy.obs["cell_type"] == "Endothelial").to_numpy()
    table.loc[clone, table.columns.str.startswith(("chr3:", "chr8:"))] += 0.25
    table.loc[clone, table.columns.str.startswith("chr13:")] -= 0.25
    return table.round(4), clone


def as_copykat(table):
    position = table.columns.str.extract(r"chr(\d+):(\d+)").astype(int)
    body = table.T.reset_index(drop=True).rename(columns=lambda barcode: barcode.replace("-", "."))
    return pd.concat([position.set_axis(["chrom", "chrompos"], axis=1).assign(abspos=0), body], axis=1)


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_csv(path),
        lambda table, path: path.write_text("My CNA;;\n\n" + table.assign(note="ok").to_csv(sep=";", decimal=",")),
        lambda table, path: (2**table).T.to_csv(path, sep=" ", index_label=False),  # ratios, as R writes them
        lambda table, path: as_copykat(table).to_csv(path, sep="\t", index=False),
    ],
)
def test_a_ready_matrix_takes_the_place_of_inference(save, healthy, ready, tmp_path):
    table, clone = ready
    save(table.iloc[3:], tmp_path / "cna.txt")
    result = sctumor.run(healthy, cna=tmp_path / "cna.txt")
    assert list(result.cells["reason"][:3]) == ["not in the CNA matrix"] * 3
    assert ((result.cells["call"] == "malignant") == clone)[3:].mean() > 0.99
    (actual,) = result.summary["clones"]
    assert {"3p", "8p", "8q"} <= set(actual["gains"]) <= {"3p", "3q", "8p", "8q"}
    assert "13q" in actual["losses"]


def test_a_ready_matrix_without_positions_gives_calls_but_no_segments(healthy, ready, tmp_path):
    table, clone = ready
    table.set_axis([f"bin{i}" for i in range(table.shape[1])], axis=1).to_csv(tmp_path / "cna.csv")
    result = sctumor.run(healthy, cna=tmp_path / "cna.csv")
    assert ((result.cells["call"] == "malignant") == clone).mean() > 0.99
    assert result.segments.empty


def test_a_ready_matrix_of_other_cells_is_refused(healthy, ready, tmp_path):
    ready[0].rename(index="x{}".format).to_csv(tmp_path / "cna.csv")
    with pytest.raises(sctumor.InputError, match="has 0 of the"):
        sctumor.run(healthy, cna=tmp_path / "cna.csv")
