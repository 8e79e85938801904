import pandas as pd
import pytest

from sctumor.benchmark.export import read_truth_labels
from sctumor.benchmark.plan import plan_benchmark
from sctumor.benchmark.predictions import read_predictions
from sctumor.schema.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        "cell.names\tcopykat.pred\nAAA.1\taneuploid\nCCC.1\tc1:diploid:low.conf\nGGG.1\tnot.defined\n",
        '"Sample","freq_cancer","freq_non_cancer","pred_label"\n'
        '"1","AAA-1",1,0,"cancer"\n"2","CCC-1",0,1,"non_cancer"\n',
        ",sample,predict\n0,CCC-1,0.0\n1,AAA-1,1.0\n",
        "My caller\nBarcode;Label\r\nAAA;Tumour\r\nCCC; Normal\r\nGGG;\r\n",
    ],
    ids=["copykat", "precancell", "cancer_finder", "generic"],
)
def test_native_prediction_files(text, tmp_path):
    (path := tmp_path / "predictions.txt").write_text(text)
    assert list(read_predictions(path, pd.Index(["AAA-1", "CCC-1", "GGG-1"]))) == ["malignant", "normal", "uncalled"]


def test_an_ambiguous_label_is_rejected(tmp_path):
    (path := tmp_path / "predictions.txt").write_text("barcode,label\nAAA,0.73\n")
    with pytest.raises(InputError, match=r"the label '0\.73'"):
        read_predictions(path, pd.Index(["AAA"]))


def test_truth_excludes_unlabeled_cells_and_detects_mismatched_values():
    annotations = pd.DataFrame({"label": ["Tumor", "stroma", "Unknown", None]}, list("ACGT"))
    assert list(read_truth_labels(annotations, None, "label", "tumor")) == ["malignant", "normal", "", ""]
    with pytest.raises(InputError, match="some have 'tumor'"):
        read_truth_labels(annotations, None, "label", "malignant")


def test_the_plan_follows_the_selection_the_tools_and_the_imports(tmp_path):
    def list_names(*arguments):
        return [method.name for method in plan_benchmark(*arguments).methods]

    (tools := tmp_path / "tools.csv").write_text("Method;Container\nCopyKAT;example/copykat:1\n")
    (predictions := tmp_path / "predictions.csv").write_text("sample,method,path\ns,kopya,p.csv\n")
    assert len(list_names()) == 12
    assert set(list_names(None, tools, predictions)) ^ set(list_names()) == {"copykat", "kopya"}
    assert list_names("Kopya, no-attention") == ["sctumor", "no_attention", "kopya"]
    with pytest.raises(InputError, match="'kopia' is not a method"):
        plan_benchmark("kopia")
