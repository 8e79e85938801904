"""Signaling between dissociated cells, against pandas and SciPy."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from sctumor import InputError, tl
from sctumor.algorithms.cell_types.signaling import PSEUDOCOUNT
from sctumor.schema import keys

GENES = ["TGFB1", "TGFBR1", "TGFBR2", "AREG", "EGFR", "CXCL12", "CXCR4"]
PAIRS = "ligand,receptor\nTGFB1,TGFBR1_TGFBR2\nAREG,EGFR\nCXCL12,CXCR4\nCXCL12,NOT_A_GENE\n"
TYPES = ["malignant", "glandular_epithelial", "fibroblast", "cd8_t"]


def simulate_cohort(rng, patients, effect=1.0, cell_count=80):
    """One sample for each of `patients`. Fibroblasts' AREG and malignant cells' EGFR are `effect` times higher."""
    names = [f"s{index}" for index in range(len(patients))]
    types = np.tile(TYPES, len(names) * cell_count // len(TYPES))
    rates = pd.DataFrame(2.0, range(len(types)), GENES)
    rates.loc[types == "fibroblast", "AREG"] *= effect
    rates.loc[types == "malignant", "EGFR"] *= effect
    totals = np.where(types == "malignant", 20_000, 5000)  # depth alone must not look like a signal
    columns = {
        "sample": pd.Categorical(np.repeat(names, cell_count)),
        "call": np.where(types == "malignant", "malignant", "normal"),
        "doublet": False,
        "lineage": "other",
        "predicted_cell_type": types,
        "total_counts": totals,
    }
    return anndata.AnnData(
        sparse.csr_array(rng.poisson(rates.to_numpy() * totals[:, None] / 1e4)),
        pd.DataFrame(columns).rename(index=str),
        pd.DataFrame(index=GENES),
        varm={keys.MEASURED: np.ones((len(GENES), len(names)), bool)},
        uns={keys.STATE: {keys.COHORT_SAMPLES: pd.DataFrame({"patient": patients, "organism": "human"}, names)}},
    )


def compute_levels(cohort, *groups):
    cells = cohort.to_df().div(cohort.obs["total_counts"], axis=0) * 1e4
    return cells.groupby([cohort.obs[name] for name in groups], observed=True).mean()


@pytest.fixture
def infer_tables(tmp_path):
    (tmp_path / "pairs.csv").write_text(PAIRS)

    def infer(cohort, permutations=19):
        tl.infer_signaling(cohort, pairs=tmp_path / "pairs.csv", permutations=permutations)
        return cohort.uns["sctumor"]["signaling"]

    return infer


def test_scores_and_p_values_match_a_direct_computation(infer_tables, rng):
    cohort = simulate_cohort(rng, ["a"])
    table = infer_tables(cohort, 2000)["by_sample"].set_index(["sender", "receiver", "ligand"])
    levels = compute_levels(cohort, "predicted_cell_type")
    assert len(table) == 3 * len(TYPES) ** 2
    for (sender, receiver, ligand), row in table.iterrows():
        expected = np.sqrt(levels.loc[sender, ligand] * levels.loc[receiver, row["receptor"].split("_")].min())
        assert row["score"] == pytest.approx(expected, rel=1e-4)

    cells = cohort.to_df().div(cohort.obs["total_counts"], axis=0)
    ligand, receptor = cells["AREG"].to_numpy(), cells["EGFR"].to_numpy()
    groups = [np.flatnonzero(cohort.obs["predicted_cell_type"] == name) for name in TYPES]
    oracle = stats.permutation_test(
        groups,
        lambda *rows, axis: ligand[rows[2]].mean(axis) * receptor[rows[0]].mean(axis),
        alternative="greater",
        rng=rng,
    )
    assert table.loc[("fibroblast", "malignant", "AREG"), "p"] == pytest.approx(oracle.pvalue, abs=0.04)


def test_a_planted_signal_ranks_first_with_patients_as_replicates(infer_tables, rng):
    cohort = simulate_cohort(rng, ["a", "a", "b", "c", "d", "e"], effect=4)
    tables = infer_tables(cohort)
    top = tables["communication"].sort_values("log2_enrichment").iloc[-1]
    assert list(top[["sender", "receiver", "ligand", "patients"]]) == ["fibroblast", "malignant", "AREG", 5]
    patients = cohort.uns["sctumor"][keys.COHORT_SAMPLES]["patient"]
    by_sample = tables["by_sample"].query("sender == 'fibroblast' and receiver == 'malignant' and ligand == 'AREG'")
    enrichment = by_sample.set_index("sample")["log2_enrichment"].groupby(patients).mean()
    assert top["p"] == pytest.approx(stats.ttest_1samp(enrichment, 0, alternative="greater").pvalue, rel=1e-2)

    receptor = compute_levels(cohort, "sample", "predicted_cell_type")["EGFR"].unstack().groupby(patients).mean()
    log_levels = np.log2(receptor + PSEUDOCOUNT)
    oracle = stats.ttest_rel(log_levels["malignant"], log_levels["glandular_epithelial"])
    preference = tables["preference"].set_index("receptor")
    assert preference.loc["EGFR", "p"] == pytest.approx(oracle.pvalue, rel=1e-2)
    assert preference.loc["EGFR", "top_sender"] == "fibroblast"
    assert preference["log2_fold_change"].to_dict() == pytest.approx(
        {"EGFR": 2, "CXCR4": 0, "TGFBR1_TGFBR2": 0}, abs=0.35
    )


def test_depth_alone_gives_no_signal_and_two_patients_no_p_value(infer_tables, rng):
    tables = infer_tables(simulate_cohort(rng, list("abcdefgh")))
    assert tables["communication"]["fdr"].min() > 0.05
    tables = infer_tables(simulate_cohort(rng, list("aaabbb"), effect=4))
    assert tables["communication"]["p"].isna().all()
    assert tables["preference"]["p"].isna().all()


def test_normal_epithelium_may_be_in_another_sample_of_the_patient(infer_tables, rng):
    cohort = simulate_cohort(rng, ["a", "a"], effect=4)
    dropped = cohort.obs["sample"].map({"s0": "glandular_epithelial", "s1": "malignant"}).astype(str)
    preference = infer_tables(cohort[cohort.obs["predicted_cell_type"] != dropped].copy())["preference"]
    assert preference.set_index("receptor").loc["EGFR", "log2_fold_change"] == pytest.approx(2, abs=0.6)


def test_unmeasured_genes_uncertain_cells_and_doublets_do_not_count(infer_tables, rng):
    cohort = simulate_cohort(rng, list("abcd"))
    cohort.varm[keys.MEASURED][GENES.index("EGFR"), 0] = False
    cohort.obs.loc[cohort.obs["predicted_cell_type"] == "cd8_t", "call"] = "uncertain"
    cohort.obs.loc[cohort.obs["sample"] == "s3", "doublet"] = True
    table = infer_tables(cohort)["communication"]
    assert table.groupby("ligand")["patients"].max().to_dict() == {"AREG": 2, "CXCL12": 3, "TGFB1": 3}
    assert set(table["sender"]) == set(TYPES) - {"cd8_t"}
    cohort.obs["doublet"] = True
    with pytest.raises(InputError, match="No two cell types"):
        infer_tables(cohort)


def test_one_real_sample_has_known_signals_and_can_be_saved(demo_result, tmp_path):
    adata = demo_result.adata.copy()
    tl.infer_signaling(adata, permutations=99)
    adata.write_h5ad(tmp_path / "a.h5ad")
    table = anndata.read_h5ad(tmp_path / "a.h5ad").uns["sctumor"]["signaling"]["communication"]
    angiogenic = table.query("ligand == 'VEGFA' and receptor == 'FLT1' and p <= 0.01")
    assert set(angiogenic["receiver"]) == {"endothelial"}

    # A user's labels, of which the lineage says which are epithelial.
    is_relabeled = (adata.obs["call"] == "malignant") & (np.arange(adata.n_obs) % 2 == 0)
    adata.obs["predicted_cell_type"] = adata.obs["predicted_cell_type"].astype(object).mask(is_relabeled, "Tube")
    tl.infer_signaling(adata, permutations=99)
    preference = adata.uns["sctumor"]["signaling"]["preference"]
    assert len(preference) > 20
    assert preference["fdr"].min() > 0.05  # two halves of one population

    tl.annotate_cell_types(adata)
    assert "signaling" not in adata.uns["sctumor"]
    (tmp_path / "pairs.csv").write_text("ligand,receptor\nNONE,NEITHER\n")
    with pytest.raises(InputError, match="None of the 1 pairs"):
        tl.infer_signaling(adata, pairs=tmp_path / "pairs.csv")
