"""Typed views of SCellBOW's AnnData objects, and of its results in uns["sctumor"]."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import pandas as pd
from anndata import AnnData

from sctumor.schema import keys
from sctumor.schema.disk_matrix import wrap_matrix
from sctumor.schema.errors import InputError
from sctumor.schema.slots import get_result_entries, get_state, list_owned_columns
from sctumor.schema.survival import BulkCohortSummary, GroupRecord, SubpopulationSummary, ValidationSummary
from sctumor.schema.types import Floats, Matrix

MIN_PATIENTS, MIN_EVENTS = 30, 10


def is_malignant_cells(adata: AnnData) -> bool:
    return keys.MALIGNANT_CELLS in get_state(adata)


class MalignantCells:
    """Malignant cells of one or more samples, with cleaned counts under human gene symbols."""

    def __init__(self, adata: AnnData) -> None:
        self.adata = adata

    @cached_property
    def record(self) -> GroupRecord:
        return GroupRecord.parse_json(get_state(self.adata)[keys.MALIGNANT_CELLS])

    @cached_property
    def counts(self) -> Matrix:
        """Cells x genes, in memory or on disk."""
        return wrap_matrix(self.adata.X)

    @property
    def genes(self) -> pd.Index:
        return pd.Index(self.adata.var_names, dtype=object)

    @property
    def cells(self) -> pd.DataFrame:
        """sctumor's obs columns, which include sample, barcode and total_counts."""
        return self.adata.obs[list_owned_columns(self.adata)]

    @property
    def totals(self) -> Floats:
        """Each cell's total over all genes of its sample."""
        return self.adata.obs[keys.TOTAL_COUNTS].to_numpy(float)


class BulkCohort:
    """One tumor sample for each patient, with its outcome."""

    def __init__(self, adata: AnnData) -> None:
        if keys.BULK_COHORT not in get_state(adata):
            raise InputError("cohort is not a bulk cohort. Read it with sctumor.io.read_bulk_cohort.")
        self.adata = adata

    @property
    def summary(self) -> BulkCohortSummary:
        """Patients and events are counted again, since the user may have subset the cohort."""
        recorded = BulkCohortSummary.parse_json(get_state(self.adata)[keys.BULK_COHORT])
        return msgspec.structs.replace(
            recorded, patients=self.adata.n_obs, events=int(self.adata.obs[keys.EVENT].sum())
        )

    @property
    def expression(self) -> pd.DataFrame:
        """Patients x human gene symbols, log2."""
        return self.adata.to_df()

    @property
    def covariates(self) -> Floats:
        """Patients x terms, standardized."""
        covariates: Floats = self.adata.obsm[keys.COVARIATES]
        return covariates


def format_dropped_counts(dropped: dict[str, int]) -> str:
    return ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in dropped.items() if count)


def check_cohort_size(summary: BulkCohortSummary) -> None:
    if summary.patients < MIN_PATIENTS or summary.events < MIN_EVENTS:
        raise InputError(
            f"{summary.patients} patients with {summary.events} deaths have both expression and follow-up; "
            f"{MIN_PATIENTS} with {MIN_EVENTS} are needed. Dropped: {format_dropped_counts(summary.dropped) or 'none'}."
        )


@dataclass(frozen=True)
class Subpopulations:
    """uns["sctumor"]["subpopulations"]."""

    summary: SubpopulationSummary
    markers: pd.DataFrame
    pathways: pd.DataFrame  # gene sets x subpopulations
    model: dict[str, Any]  # the arrays of model.npz
    composition: pd.DataFrame  # composition.tsv; empty in the results of earlier releases

    def to_entries(self) -> dict[str, Any]:
        tables = {"markers": self.markers, "pathways": self.pathways, "composition": self.composition}
        return {"summary": self.summary.to_json(), **tables, "model": self.model}

    @classmethod
    def from_anndata(cls, adata: AnnData) -> Self:
        entries = get_result_entries(adata, keys.SUBPOPULATIONS, "subpopulations", "find_subpopulations")
        summary = SubpopulationSummary.parse_json(entries["summary"])
        composition = entries.get("composition", pd.DataFrame())
        return cls(summary, entries["markers"], entries["pathways"], entries["model"], composition)


@dataclass(frozen=True)
class Ranking:
    """uns["sctumor"]["survival"]. The tables have no rows if there are fewer than two groups."""

    validation: ValidationSummary
    risk: pd.DataFrame
    resampled_risk: pd.DataFrame  # forests x (T, then the queries)
    curves: pd.DataFrame  # months, then T and the queries

    def to_entries(self) -> dict[str, Any]:
        """Column names are stored as values, since a group's name need not be a valid HDF5 key."""
        tables = {"resampled_risk": self.resampled_risk, "curves": self.curves}
        return {"validation": self.validation.to_json(), "risk": self.risk} | {
            name: {"columns": table.columns.to_numpy(object), "values": table.to_numpy(float)}
            for name, table in tables.items()
        }

    @classmethod
    def from_anndata(cls, adata: AnnData) -> Self:
        entries = get_result_entries(adata, keys.SURVIVAL, "survival ranking", "rank_survival_risk")
        resampled_risk, curves = (
            pd.DataFrame(entries[name]["values"], columns=entries[name]["columns"])
            for name in ("resampled_risk", "curves")
        )
        return cls(ValidationSummary.parse_json(entries["validation"]), entries["risk"], resampled_risk, curves)
