"""`sctumor score` on a slide of four spots, and the figures of its tables."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from sctumor import InputError, pl
from sctumor.cli import main
from sctumor.schema.constants import CALL_COLORS

TRUTH = ["malignant", "malignant", "normal", "normal"]
SPOTS = {"barcode": list("ACGT"), "x": [0.0, 100.0, 0.0, 100.0], "y": [0.0, 0.0, 100.0, 100.0]}
PREDICTIONS = {"sctumor": [1, 1, 0, 0], "no_attention": [0, 0, 0, 0], "kopya": [1, 0, 0, 0]}


def run_score(directory, sample_names, output_directory):
    (directory / "plan.json").write_text(
        json.dumps({"samples": [{"id": name, "sample": name} for name in sample_names]})
    )
    arguments = [f"--inputs={directory}", f"--outdir={output_directory}", f"--content={directory}/content"]
    return main(["score", f"{directory}/plan.json", f"{directory}/methods.json", *arguments])


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """ikarus has no run, and the sample "failed" has no input."""
    directory = tmp_path_factory.mktemp("benchmark")
    assert main(["methods", "--only=no_attention,kopya,ikarus", f"--plan={directory}/methods.json"]) == 0
    cells = SPOTS | {"truth": TRUTH, "lineage": ["other"] * 4, "expression_cluster": ["0_b", "1_c", "2_d", "2_d"]}
    (directory / "truth").mkdir()
    (directory / "truth/slide.truth.json").write_text(json.dumps({"note": "", "cells": cells}))
    for method, labels in PREDICTIONS.items():
        (run := directory / f"runs/slide.{method}").mkdir(parents=True)
        pd.DataFrame({"barcode": [f"cell{index}" for index in range(4)], "label": labels}).to_csv(
            run / "predictions.txt", index=False
        )
        (run / "run.tsv").write_text("0\t2.500\t1000000000\n")
    assert run_score(directory, ["slide", "failed"], directory / "benchmark") == 0
    return directory


def read_table(directory, name):
    return pd.read_csv(directory / f"benchmark/{name}.tsv", sep="\t")


def test_the_tables_have_every_outcome(scored):
    scores = read_table(scored, "scores").set_index(["sample", "method"])
    expected_f1 = {"sctumor": 1, "no_attention": 0, "ikarus": 0, "kopya": 2 / 3}
    assert scores.loc["slide", "f1"].to_dict() == pytest.approx(expected_f1, abs=1e-4)
    assert list(scores["status"]) == ["ok", "ok", "killed", "ok", *["no_input"] * 4]
    # With a vote, no_attention would make the first two spots malignant 2:1 and normal 2:1.
    assert list(read_table(scored, "calls/slide")["consensus"]) == ["malignant", "uncertain", "normal", "normal"]
    assert list(read_table(scored, "disputed_clusters")["expression_cluster"]) == ["1_c"]
    assert len(list(scored.glob("content/*_mqc.json"))) == 3


def test_a_users_file_is_not_replaced(scored, tmp_path, capsys):
    (tmp_path / "methods.tsv").write_text("mine")
    assert run_score(scored, ["slide"], tmp_path) == 2
    assert "methods.tsv, which sctumor did not write" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_score_and_agreement_figures_show_the_tables(scored):
    figure = Figure()
    score_axes, agreement_axes = figure.subplots(2)
    assert pl.plot_method_scores(read_table(scored, "scores"), read_table(scored, "methods"), ax=score_axes) is figure
    recall_axes = score_axes.child_axes[0]
    names = [label.get_text() for label in recall_axes.get_yticklabels()]
    recalls = [line.get_xdata()[0] for line in recall_axes.lines if line.get_marker() == "."]
    assert dict(zip(names, recalls, strict=True)) == {"sctumor": 1, "no_attention": 0, "ikarus": 0, "kopya": 0.5}
    assert pl.plot_method_agreement(read_table(scored, "agreement"), ax=agreement_axes) is figure
    assert [text.get_text() for text in agreement_axes.texts] == ["0.50", "0.75", "0.75"]


def test_the_maps_match_spots_by_barcode(scored):
    calls, cells = read_table(scored, "calls/slide"), pd.DataFrame(SPOTS)
    figure = pl.plot_method_calls(calls, cells[::-1])
    assert [axes.get_title("left") for axes in figure.axes] == ["truth", *PREDICTIONS]
    (spots,) = figure.axes[0].collections
    np.testing.assert_array_equal(spots.get_offsets(), cells[["x", "y"]])
    np.testing.assert_array_equal(spots.get_facecolor(), to_rgba_array([CALL_COLORS[label] for label in TRUTH]))
    with pytest.raises(InputError, match="barcode A"):
        pl.plot_method_calls(calls, cells[1:])
    with pytest.raises(InputError, match=r"cells lacks the column\(s\) x, y"):
        pl.plot_method_calls(calls, calls)
