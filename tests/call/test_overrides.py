import pytest

import sctumor
from sctumor.algorithms.calling.overrides import apply_overrides
from sctumor.algorithms.calling.rules import Decision
from sctumor.schema.overrides import Override

pytestmark = pytest.mark.integration


def run_with_overrides(small, tmp_path, text):
    (tmp_path / "o.csv").write_text(text)
    return sctumor.run(small, overrides=tmp_path / "o.csv", outdir=tmp_path / "out")


def test_a_barcode_overrides_its_cluster_and_all_is_recorded(small, small_result, tmp_path):
    before = small_result.cells
    tumor, normal = (before.index[before["call"] == call] for call in ("malignant", "normal"))
    cluster = before["expression_cluster"][tumor[0]]
    text = f"sample,expression_cluster,barcode,call\nsample,,{tumor[0]},malignant\nsample,{cluster},,uncertain\n"
    result = run_with_overrides(small, tmp_path, text + f"sample,,{normal[0]},Malignant\nanother,0,,normal\n")
    expected = before["call"].mask(before["expression_cluster"] == cluster, "uncertain")
    expected[[tumor[0], normal[0]]] = "malignant"
    assert list(result.cells["call"]) == list(expected)
    assert result.summary["overrides"]["cells_changed"] == (expected != before["call"]).sum()
    assert result.summary["counts"]["malignant"] == (expected == "malignant").sum()
    assert result.cells["reason"][normal[0]] == "overridden; was normal"
    assert result.cells["evidence"][normal[0]] == "override"
    assert result.cells["p_malignant"].equals(before["p_malignant"])
    assert result.cells["clone"][expected != "malignant"].isna().all()


def apply_to_result(result, overrides):
    cells = result.cells.query("call != 'filtered'")
    probability = cells["p_malignant"].to_numpy()
    decision = Decision(
        probability, probability, *(cells[name].array for name in ("call", "reason", "evidence")), "tumor", "A tumor."
    )
    return apply_overrides(cells, cells["expression_cluster"].array, overrides, decision)


@pytest.mark.parametrize(("call", "expected"), [("normal", "none_detected"), ("uncertain", "weak_signal")])
def test_the_verdict_follows_the_calls(call, expected, small_result):
    overrides = [Override("sample", "cluster", name, call) for name in small_result.cells["cluster"].dropna().unique()]
    cells, decision, summary = apply_to_result(small_result, overrides)
    assert (decision.verdict, summary.verdict_before) == (expected, "tumor")
    assert list(cells["clone"].cat.categories) == []


def test_an_unknown_cluster_is_rejected(small_result):
    with pytest.raises(sctumor.InputError, match="cluster 999, which no called cell has"):
        apply_to_result(small_result, [Override("sample", "cluster", "999", "normal")])


@pytest.mark.slow
def test_an_override_is_not_applied_to_other_cells_that_get_its_clusters_number(small, small_result, tmp_path):
    before, after = small_result.cells["cluster"], sctumor.run(small, seed=1).cells["cluster"]
    old, new = before.cat.categories[0], after.cat.categories[0]
    assert old.split("_")[0] == new.split("_")[0]
    assert set(before.index[before == old]) != set(after.index[after == new])
    (tmp_path / "o.csv").write_text(f"sample,cluster,call\nsample,{old.upper()},uncertain\n")
    same_seed_cells = sctumor.run(small, overrides=tmp_path / "o.csv").cells
    assert set(same_seed_cells["call"][before == old]) == {"uncertain"}
    with pytest.raises(sctumor.InputError, match=f"cluster {old}, which no called cell has"):
        sctumor.run(small, overrides=tmp_path / "o.csv", seed=1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("sample,1,AAAC,normal", "exactly one of"),
        ("sample,1,,benign", "the call is 'benign'"),
        ("sample,1,,normal\nsample,1,,malignant", "another call"),
        ("other,1,,normal", "no row for the sample"),
    ],
)
def test_an_override_that_cannot_apply_is_rejected(row, message, small, tmp_path):
    with pytest.raises(sctumor.InputError, match=message):
        run_with_overrides(small, tmp_path, f"sample,cluster,barcode,call\n{row}\n")
