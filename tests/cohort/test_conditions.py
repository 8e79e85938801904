"""`tl.compare_conditions` on simulated patients with known differences."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

from sctumor import InputError, pl, tl

GENES = [f"G{index}" for index in range(400)]
CHANGED_GENES = GENES[:30]
CELL_COUNTS = {"malignant": 20, "cd4_t": 8, "cd8_t": 8, "fibroblast": 16, "b": 12}


def simulate_cohort(samples, seed=0, patient_sd=0.2):
    """`samples` has each one's patient and condition. `treated` has four times the B cells and CHANGED_GENES."""
    rng, blocks, tables = np.random.default_rng(seed), [], []
    means = rng.lognormal(-0.3, 0.5, len(GENES))
    effects = {patient: rng.lognormal(0, patient_sd, len(GENES)) for patient, _ in samples}
    for index, (patient, condition) in enumerate(samples):
        sizes = CELL_COUNTS | ({"b": 48} if condition == "treated" else {})
        types = np.repeat(list(sizes), np.array(list(sizes.values())) + rng.integers(3, size=len(sizes)))
        rates = np.tile(means * effects[patient], (len(types), 1))
        rates[types == "malignant", :30] *= 4 if condition == "treated" else 1
        blocks.append(sparse.csr_matrix(rng.poisson(rates).astype(np.float32)))
        columns = {"sample": f"s{index}", "patient": patient, "condition": condition, "predicted_cell_type": types}
        tables.append(pd.DataFrame(columns))
    obs = pd.concat(tables, ignore_index=True).rename(index=str)
    return anndata.AnnData(sparse.vstack(blocks, "csr"), obs, pd.DataFrame(index=GENES))


def list_samples(control, treated):
    return [(patient, "control") for patient in control] + [(patient, "treated") for patient in treated]


def compute_tables(adata, **arguments):
    tl.compare_conditions(adata, **arguments)
    return adata.uns["sctumor"]


@pytest.fixture(scope="module")
def pathways(tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "sets.gmt"
    path.write_text("".join("\t".join([f"set{k}", "", *GENES[30 * k : 30 * k + 30]]) + "\n" for k in range(5)))
    return path


@pytest.fixture(scope="module")
def compared(pathways):
    adata = simulate_cohort(list_samples("abcd", "efgh"))
    tl.compare_conditions(adata, pathways=pathways)
    return adata


def test_the_planted_genes_pathway_and_cell_type_are_found(compared):
    tables = compared.uns["sctumor"]
    hits = tables["differential_expression"].query("fdr <= 0.05")
    is_planted = hits["gene"].isin(CHANGED_GENES) & (hits["cell_type"] == "malignant")
    assert is_planted.sum() >= 27
    assert (~is_planted).sum() <= 4
    assert hits["log2_fold_change"][is_planted].median() == pytest.approx(2, abs=0.25)
    assert set(hits["contrast"]) == {"treated_vs_control"}
    pathway = tables["pathway_enrichment"].sort_values("p").iloc[0]
    assert (pathway["cell_type"], pathway["pathway"], pathway["fdr"] < 0.01) == ("malignant", "set0", True)
    assert set(pathway["leading_genes"].split()) < set(CHANGED_GENES)
    # The other types' fractions fall by a third, and their numbers do not.
    abundance = tables["differential_abundance"].query("fdr <= 0.05").set_index("cell_type")
    assert abundance["log2_fold_change"].to_dict() == {"b": pytest.approx(2, abs=0.25)}


def test_a_type_includes_its_subtypes(compared):
    tested = compared.uns["sctumor"]["comparisons"].query("analysis == 'expression' and tested > 0")
    assert set(tested["cell_type"]) >= {"t", "malignant", "fibroblast", "b"}
    fractions = compared.uns["sctumor"]["differential_abundance"].set_index("cell_type")["fraction_first"]
    assert fractions["t"] == pytest.approx(fractions["cd4_t"] + fractions["cd8_t"])
    assert fractions.drop("t").sum() == pytest.approx(1)


def test_the_figures_show_the_hits(compared):
    hit_count = len(
        compared.uns["sctumor"]["differential_expression"].query("fdr <= 0.05 and cell_type == 'malignant'")
    )
    assert pl.plot_differential_expression(compared).axes[0].get_title("left").startswith(f"malignant: {hit_count} of")
    axes = Figure().add_subplot()
    assert pl.plot_pathway_enrichment(compared, "treated_vs_control", ax=axes) is axes.figure
    assert axes.get_yticklabels()[0].get_text() == "set0"


def test_pairing_finds_what_differences_between_patients_hide(pathways):
    adata, hit_counts = simulate_cohort(list_samples("abc", "cab"), patient_sd=1), {}
    for column in ("patient", "sample"):
        tables = compute_tables(adata, patient=column, pathways=pathways)
        hit_counts[tables["comparisons"]["design"].iloc[0]] = (tables["differential_expression"]["fdr"] <= 0.05).sum()
    assert hit_counts["paired"] >= 20
    assert hit_counts["unpaired"] == 0


def test_a_gene_that_is_on_in_some_patients_is_no_hit_among_three_against_three(pathways):
    adata = simulate_cohort([(patient, "x" if patient < "d" else "y") for patient in "abcdef"])
    counts = adata.X.toarray()
    counts[:, 0] = 30 * (adata.obs["condition"] == "x")
    adata.X = counts
    top = compute_tables(adata, pathways=pathways)["differential_expression"].sort_values("p").iloc[0]
    assert (top["gene"], top["p"] < 1e-6, top["fdr"] > 0.05) == ("G0", True, True)


@pytest.mark.parametrize(("control", "treated"), [("aaa", "bbb"), ("a", "a")])
def test_too_few_patients_give_a_reason_and_fold_changes_without_p(control, treated, pathways, caplog):
    tables = compute_tables(simulate_cohort(list_samples(control, treated)), pathways=pathways)
    for name in ("differential_expression", "pathway_enrichment", "differential_abundance"):
        assert tables[name][["log2_fold_change", "p", "fdr"]].notna().any().tolist() == [True, False, False]
    assert (
        tables["comparisons"]["reason"].str.startswith("Too few patients: 1 ").where(lambda found: found).count() >= 5
    )
    assert "treated_vs_control has no p-values. Too few patients" in caplog.text


def test_normalized_values_respelled_labels_and_another_reference_give_the_same_test(compared, pathways):
    adata = anndata.AnnData(None, compared.obs.copy(), compared.var)
    adata.layers["tpm"] = sparse.csr_matrix(compared.X.multiply(1e6 / compared.X.sum(axis=1)))
    adata.obs["condition"] = adata.obs["condition"].where(adata.obs["sample"] != "s2", " CONTROL")
    actual = compute_tables(adata, layer="tpm", reference_condition="Treated", pathways=pathways)
    tables = [
        state["differential_expression"].query("cell_type == 'fibroblast'").set_index("gene")
        for state in (actual, compared.uns["sctumor"])
    ]
    assert set(tables[0]["contrast"]) == {"control_vs_treated"}
    assert tables[0]["log2_fold_change"].corr(-tables[1]["log2_fold_change"]) > 0.99


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"condition": "arm"}, "condition is 'arm', which is no column"),
        ({"reference_condition": "placebo"}, "use one of control, treated"),
        ({"layer": "logged"}, "logged or scaled"),
        ({"condition": "site"}, r"1 condition\(s\)"),
        ({"patient": "empty"}, "a condition and no patient"),
    ],
)
def test_bad_arguments_are_named(arguments, message, compared):
    adata = anndata.AnnData(
        compared.X, compared.obs.assign(site="x", empty=None), layers={"logged": compared.X.log1p()}
    )
    with pytest.raises(InputError, match=message):
        tl.compare_conditions(adata, **arguments)
    assert "sctumor" not in adata.uns
