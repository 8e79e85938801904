"""Explaining a sample's embedding and calls."""

import pandas as pd
from anndata import AnnData

from sctumor.algorithms.calling.caller import Caller
from sctumor.algorithms.explain.genes import compute_enrichment, find_correlated_genes
from sctumor.algorithms.explain.perturbation import score_perturbations
from sctumor.algorithms.network.training import limit_torch_threads
from sctumor.algorithms.network.variants import ModelVariants
from sctumor.io.gene_sets import read_signatures
from sctumor.io.h5ad import make_storable
from sctumor.reference.gene_sets import load_go_processes
from sctumor.runtime.threads import limit_blas_threads
from sctumor.schema import keys
from sctumor.schema.alleles import AlleleCounts
from sctumor.schema.arguments import check_anndata, check_choice, check_path
from sctumor.schema.constants import TUMOR_LINEAGES
from sctumor.schema.copy_number import CopyNumber
from sctumor.schema.options import Options
from sctumor.schema.sample import Sample
from sctumor.schema.slots import update_state
from sctumor.schema.types import FilePath
from sctumor.tl.alleles import load_sample_alleles
from sctumor.tl.calling import create_training_config
from sctumor.tl.copy_number import ensure_copy_number
from sctumor.tl.steps import update_sample


@limit_blas_threads()
def _build_tables(
    sample: Sample, options: Options, tumor_lineage: str | None, signatures: dict[str, list[str]]
) -> dict[str, pd.DataFrame]:
    caller = Caller(sample, CopyNumber.from_anndata(sample.adata), options.seed, tumor_lineage)
    with limit_torch_threads():
        variants = ModelVariants(caller, signatures, create_training_config(options))
        full_model = variants.train_variant()  # the call's model: the same cells, features and seed
        perturbation = score_perturbations(variants, full_model, signatures, options.null_draws)

    genes = caller.sample.genes.iloc[variants.columns]
    by_dimension, union = find_correlated_genes(variants.features, full_model.embedding, genes.index)
    human_symbols = genes["human_symbol"].astype(str)
    selections = {"union": union["gene"], "recurrent": union["gene"][union["recurrent"]]}
    gene_lists = {label: set(human_symbols[names]) - {""} for label, names in selections.items()}
    enrichment = compute_enrichment(gene_lists, set(human_symbols) - {""}, load_go_processes())
    return {"perturbation": perturbation, "top_genes": by_dimension, "genes": union, "enrichment": enrichment}


def explain_calls(
    adata: AnnData,
    *,
    tumor_lineage: str | None = None,
    signatures: FilePath | None = None,
    alleles: AlleleCounts | FilePath | None = None,
    null_draws: int = Options.null_draws,
    max_epochs: int = Options.max_epochs,
    device: str = Options.device,
    seed: int = Options.seed,
) -> None:
    """Find which genes the embedding tracks, and what the calls depend on, by retraining without each component.

    QC and copy number run first if they have not. It adds the tables `perturbation`, `top_genes`, `genes` and
    `enrichment` to `adata.uns["sctumor"]["explanation"]`. With the default arguments it trains 186 models.

    Parameters
    ----------
    adata
        One sample.
    tumor_lineage, signatures, alleles, max_epochs, device, seed
        As given to `tl.call_malignant_cells`, so that the same model is explained.
    null_draws
        Random removals for each gene group.
    """
    check_anndata("adata", adata)
    check_choice("tumor_lineage", tumor_lineage, TUMOR_LINEAGES)
    options = Options(seed=seed, max_epochs=max_epochs, device=device, null_draws=null_draws)
    gene_groups = read_signatures(check_path("signatures", signatures))
    with update_sample(adata, seed) as sample:
        ensure_copy_number(sample, seed, tumor_lineage)
        tables = _build_tables(
            Sample(sample, load_sample_alleles(sample, alleles)), options, tumor_lineage, gene_groups
        )
        update_state(sample, {keys.EXPLANATION: {name: make_storable(table) for name, table in tables.items()}})
