"""Tables of counts with columns that are not counts, as text, in a workbook and in R."""

import numpy as np
import pandas as pd
import pytest
import rdata

from sctumor.io.counts import read_counts
from sctumor.schema.errors import InputError


@pytest.mark.parametrize("genes_in_rows", [False, True])
def test_qc_metrics_and_scores_are_annotations_and_not_genes(genes_in_rows, tiny, tmp_path, read_frame):
    counts = tiny.to_df().assign(**{"PCA3": 1, "mt-Co1": 2, "EGFP": 3, "AC000000.1": 4})
    metrics = {"nCount_RNA": counts.sum(axis=1), "percent.mt": 3, "age": 61, "Pseudotime": np.linspace(-1, 1, 12)}
    table = pd.DataFrame(metrics).join(counts)
    (table.T if genes_in_rows else table).to_csv(tmp_path / "s.csv")
    actual, annotations = read_frame(tmp_path / "s.csv")
    assert (actual.to_dict(), list(annotations)) == (counts.to_dict(), list(metrics))
    assert list(annotations["age"].astype(str)) == ["61"] * 12


@pytest.mark.parametrize(("name", "has_row_numbers"), [("gene", False), ("", False), ("gene", True)])
def test_the_gene_column_may_be_last(name, has_row_numbers, tiny, tmp_path, assert_counts):
    tiny.to_df().T.assign(**{name: tiny.var_names}).reset_index(drop=True).to_csv(
        tmp_path / "s.csv", index=has_row_numbers
    )
    assert_counts(tmp_path / "s.csv", tiny)


def test_a_table_without_barcodes_keeps_its_first_gene(tiny, tmp_path, read_frame):
    tiny.to_df().to_csv(tmp_path / "s.csv", index=False)
    assert read_frame(tmp_path / "s.csv")[0].to_dict("list") == tiny.to_df().to_dict("list")


def test_a_workbook_gives_its_table_of_counts(tiny, tmp_path, assert_counts):
    with pd.ExcelWriter(tmp_path / "s.xlsx") as workbook:
        pd.DataFrame({"note": ["run 7"]}).to_excel(workbook, sheet_name="About")
        tiny.to_df().T.to_excel(workbook, sheet_name="Counts", startrow=2, startcol=1)
    assert_counts(tmp_path / "s.xlsx", tiny)


@pytest.mark.parametrize("kind", [object, "category"])
def test_an_r_data_frame_may_have_its_genes_in_a_column(kind, tiny, tmp_path, assert_counts):
    table = pd.DataFrame(tiny.X.T.toarray(), columns=tiny.obs_names)
    table = table.assign(gene=pd.Series(list(tiny.var_names), dtype=object).astype(kind), Length=1500)
    rdata.write_rds(tmp_path / "s.rds", table.set_axis(pd.RangeIndex(1, 31)))
    assert_counts(tmp_path / "s.rds", tiny)
    rdata.write_rds(tmp_path / "s.rds", table[["gene"]].set_axis(pd.RangeIndex(1, 31)))
    with pytest.raises(InputError, match="no column of counts"):
        read_counts(tmp_path / "s.rds")
