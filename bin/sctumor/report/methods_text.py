"""A methods text, generated from the records of the steps that ran."""

from collections import Counter
from collections.abc import Iterable

from sctumor.report.branches import BranchResults
from sctumor.schema.spatial import SpatialSummary
from sctumor.schema.summary import SampleSummary
from sctumor.schema.survival import SubpopulationSummary, ValidationSummary

REMOVAL_BY_ALGEBRA = {
    "rebuild": "rebuilding the tumor without it",
    "subtract": "subtracting its vector, weighted by its share",
}


def _format_range(values: Iterable[float]) -> str:
    minimum, *larger = sorted(set(values))
    return f"{minimum:,.10g} to {larger[-1]:,.10g}" if larger else f"{minimum:,.10g}"


def _format_frequencies(names: Iterable[str]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} in {count}" for name, count in Counter(names).most_common())


def _describe_qc(summaries: list[SampleSummary], sample_count: int, versions: dict[str, list[str]]) -> str:
    software = ", ".join(f"{package} {' and '.join(values)}" for package, values in versions.items())
    barcode_count = sum(summary.counts.barcodes for summary in summaries)
    filtered_count = sum(summary.counts.filtered for summary in summaries)
    thresholds, options = [summary.qc.thresholds for summary in summaries], summaries[0].options
    mito_scope = " (applied only to cells with few genes)" if options["max_mito_percent"] is None else ""
    return (
        f"{sample_count} sample(s) were given to sctumor ({software}), and {sample_count - len(summaries)} failed. "
        f"Of {barcode_count:,} barcodes, {barcode_count - filtered_count:,} passed quality control, with thresholds "
        f"set for each sample: at least {_format_range(limits.min_genes for limits in thresholds)} genes and "
        f"{_format_range(limits.min_counts for limits in thresholds)} counts, and a mitochondrial share of at most "
        f"{_format_range(limits.max_mito_percent for limits in thresholds)}%{mito_scope}. Lineages were assigned by "
        "rank correlation (Aran et al. 2019) with 81 normal cell types of the Human Protein Atlas. Cell types were "
        "predicted by a mixture model of marker counts, with profiles from "
        f"{summaries[0].cell_type_reference or 'that atlas and marker genes'}. The random seed was {options['seed']}."
    )


def _describe_calling(summaries: list[SampleSummary]) -> str:
    totals, source_types = Counter[str](), list[str]()
    for summary in summaries:
        totals.update(summary.counts.to_dict())
        source_types += dict.fromkeys(source.split(":")[0] for source in summary.reference.sources)
    overridden_count = sum(summary.overrides.cells_changed for summary in summaries if summary.overrides)
    allele_count = sum(bool(summary.alleles) for summary in summaries)
    allele_text = (
        f"In {allele_count} sample(s), allele counts at autosomal SNPs were also tested for loss of heterozygosity, "
        "with genotypes and phase inferred from the sample's own cells. "
    ) * bool(allele_count)
    return (
        f"Copy number came from {_format_frequencies(summary.cna.engine for summary in summaries)} sample(s), on "
        f"{' and '.join(sorted({summary.assembly for summary in summaries}))}, from "
        f"{_format_range(summary.cna.genes for summary in summaries)} genes. Its diploid baseline was: "
        f"{_format_frequencies(source_types)} sample(s). Cells were embedded with DeepMalignant's graph attention "
        f"autoencoder ({_format_range(summary.model.epochs for summary in summaries)} epochs) and clustered with "
        "Leiden (Traag et al. 2019). Unlike in the DeepMalignant paper, attention was limited to graph neighbors, and "
        "clusters were not split by a two-component mixture: each was tested for arm-level changes by a Bayes factor "
        "against diploid, and each cell was scored against the clones found. Ambient tumor RNA was subtracted where it "
        "was 10% or more, and B and plasma cells were also tested for light-chain restriction. Calls needed a "
        "probability of 0.8. Diploid populations that resembled a tumor by the aeacus classifier were left uncertain. "
        "Malignant cells were divided into clones where a copy-number difference was significant with each genomic bin "
        "held out of the assignment. Each clone's ratios were segmented and centered on its commonest copy number, "
        "focal events were found by a scan of 3 to 30 genes, and clones were joined into a tree by shared changes. "
        f"{allele_text}"
        f"{totals['malignant']:,} barcodes were malignant, {totals['normal']:,} normal and {totals['uncertain']:,} "
        f"uncertain. The verdict was {_format_frequencies(summary.verdict for summary in summaries)} sample(s)."
    ) + (f" An analyst changed {overridden_count:,} of these calls." if overridden_count else "")


def _describe_slides(slides: list[SpatialSummary]) -> str:
    text = (
        f"On {len(slides)} slide(s), each spot's tumor fraction was estimated from its dose of the clones, and spots "
        "that were over half tumor were called malignant."
    )
    if references := Counter(slide.composition.reference for slide in slides if slide.composition):
        text += (
            " Composition was estimated with a reimplementation of RCTD's model (Cable et al. 2022); the reference "
            f"was {', '.join(f'{name} for {count}' for name, count in references.items())} slide(s)."
        )
    if signaling := [slide.signaling for slide in slides if slide.signaling]:
        options = slides[0].options
        solver = "the commot package" if signaling[0].engine == "commot" else "sctumor's solver"
        text += (
            f" Signaling was inferred by collective optimal transport (COMMOT; Cang et al. 2023) with {solver}, for "
            f"{_format_range(record.pairs for record in signaling)} pairs of {signaling[0].database}, within "
            f"{options['signaling_microns']:g} µm, with {options['permutations']} permutations of spot types. "
            "Preference for tumor or normal epithelium was tested on the effective number of spots (Clifford et al. "
            "1989). False discovery rates are Benjamini and Hochberg's."
        )
    return text


def _describe_subpopulations(summary: SubpopulationSummary) -> str:
    source = "a separate data set" if summary.pretrained_genes else "the same cells"
    batch = summary.options.get("subpopulation_batch", "none")
    correction = f"Vectors were centered and aligned by {batch} with Harmony (Korsunsky et al. 2019). "
    return (
        f"{summary.cells:,} malignant cells of {summary.samples} sample(s) were embedded as in SCellBOW, with "
        f"gensim's Doc2vec on {summary.genes:,} variable genes, pre-trained on {source}. Unlike in the paper, the "
        "model was PV-DBOW with 32 dimensions, and inference was solved and not sampled. "
        f"{correction if batch != 'none' and summary.samples > 1 else ''}Leiden at resolution "
        f"{summary.options['resolution']:g} gave {len(summary.subpopulations)} subpopulations, and pathways were "
        "scored with GSVA (Hänzelmann et al. 2013)."
    )


def _describe_survival(summary: ValidationSummary) -> str:
    return (
        f"Risk was modelled on {summary.cohort.patients:,} patients ({summary.cohort.events:,} deaths) by a "
        "random survival forest (scikit-survival) averaged with a ridge score, on their embedding. Held-out "
        f"concordance was {summary.concordance:.2f} (95% interval {summary.interval[0]:.2f} to "
        f"{summary.interval[1]:.2f}; permutation p = {summary.p:.2g}), against "
        f"{summary.baseline.concordance:.2f} for principal components with Cox regression. Groups "
        f"({summary.groups}) were balanced with SMOTE, and each was removed by "
        f"{REMOVAL_BY_ALGEBRA[str(summary.options['algebra'])]}. They were "
        f"{'ranked' if summary.ranked else 'not ranked'}."
    )


def describe_methods(
    summaries: list[SampleSummary], sample_count: int, branches: BranchResults, versions: dict[str, list[str]]
) -> list[str]:
    """The paragraphs. `sample_count` includes the failed samples, and `summaries` is not empty."""
    paragraphs = [_describe_qc(summaries, sample_count, versions), _describe_calling(summaries)]
    if branches.cohort is not None:
        paragraphs += branches.cohort.methods
    if branches.slides:
        paragraphs.append(_describe_slides(list(branches.slides.values())))
    if branches.subpopulations is not None:
        paragraphs.append(_describe_subpopulations(branches.subpopulations))
    if branches.validation is not None:
        paragraphs.append(_describe_survival(branches.validation))
    if "benchmark" in branches.requested:
        paragraphs.append("Other callers were run on the same cells; benchmark/methods.tsv lists them.")
    if "explain" in branches.requested:
        paragraphs.append("The model was retrained without each group of features, and compared with random removals.")
    return paragraphs
