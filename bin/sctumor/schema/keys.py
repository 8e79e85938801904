"""Every obs, obsm and uns key that sctumor writes into an AnnData."""

from typing import Final

# obs: the columns of cells.tsv.
CALL: Final = "call"
P_MALIGNANT: Final = "p_malignant"
LINEAGE: Final = "lineage"
CLUSTER: Final = "cluster"
CLONE: Final = "clone"
REASON: Final = "reason"
TOTAL_COUNTS: Final = "total_counts"
GENE_COUNT: Final = "n_genes"
MITO_PERCENT: Final = "mito_percent"
DOUBLET: Final = "doublet"
CLONE_DOSE: Final = "clone_dose"
EXPRESSION_CLUSTER: Final = "expression_cluster"
BASELINE: Final = "baseline"
EVIDENCE: Final = "evidence"
PREDICTED_CELL_TYPE: Final = "predicted_cell_type"
TUMOR_FRACTION: Final = "tumor_fraction"
REGION: Final = "region"
QC_METRICS: Final = (TOTAL_COUNTS, GENE_COUNT, MITO_PERCENT)
COORDINATES: Final = ("x", "y")
CELL_COLUMNS: Final = (
    CALL, P_MALIGNANT, LINEAGE, CLUSTER, CLONE, REASON, *QC_METRICS, DOUBLET, CLONE_DOSE, EXPRESSION_CLUSTER, BASELINE,
    EVIDENCE, PREDICTED_CELL_TYPE,
)  # fmt: skip
SLIDE_COLUMNS: Final = (TUMOR_FRACTION, REGION, *COORDINATES)

# obs of a user's AnnData, which keeps its filtered cells.
PASSED_QC: Final = "passed_qc"
QC_REASON: Final = "qc_reason"

# obs and obsm: what one step leaves for the next. Published files do not have these.
INTERNAL_PREFIX: Final = "sctumor_"
ROW_INDEX: Final = "sctumor_row"
NUCLEAR_COUNTS: Final = "sctumor_nuclear_counts"
MOLECULE_UNIT: Final = "sctumor_molecule_unit"
NAMED_NORMAL: Final = "sctumor_named_normal"
CLUSTER_INDEX: Final = "sctumor_cluster_index"
LIGHT_CHAIN: Final = "sctumor_light_chain"
RESEMBLANCE: Final = "sctumor_resemblance"
CNA_GROUP: Final = "sctumor_cna_group"
CNA_MEASURED: Final = "sctumor_cna_measured"
NEIGHBORS: Final = "sctumor_neighbors"
COMPONENTS: Final = "sctumor_components"
COPY_RATIOS: Final = "sctumor_copy_ratios"

# obsm.
CNA_MATRIX: Final = "X_cnv"
EMBEDDING: Final = "X_deepmalignant"
UMAP: Final = "X_umap"
SPATIAL: Final = "spatial"  # in uns too, where it has the image

# uns, as infercnvpy lays it out.
CNA_BINS: Final = "cnv"

# uns: "spatial" for a slide without coordinates, or "cells" for segmented cells with them.
INPUT_ASSAY: Final = "sctumor_input_assay"
# uns, and a key of uns["sctumor"]: the Visium HD bins that were summed into the barcodes.
INPUT_BINS: Final = "sctumor_input_bins"

# uns["sctumor"], and its keys.
STATE: Final = "sctumor"
IS_SAMPLE: Final = "is_sample"  # X has the cleaned counts of the cells that passed QC, and nothing else has edited it
OWNED_OBS: Final = "obs_keys"
OWNED_OBSM: Final = "obsm_keys"  # each of sctumor's keys, and the key that it has in this object
OWNED_UNS: Final = "uns_keys"
BARCODES: Final = "barcodes"
QC_RECORD: Final = "qc"
COPY_NUMBER: Final = "copy_number"
SUMMARY: Final = "summary"
SEGMENTS: Final = "segments"
ARMS: Final = "arms"
GENES: Final = "genes"
CLONE_MARKERS: Final = "clone_markers"
CLONE_TREE: Final = "clone_tree"
CLONE_TABLES: Final = (SEGMENTS, ARMS, GENES, CLONE_MARKERS)  # each is also a file of that name
CELL_TABLE: Final = "cells"
EXPLANATION: Final = "explanation"

# A slide's composition and signaling: obs, obsm (data frames), and keys of uns["sctumor"].
SPOT_TYPE: Final = "spot_type"
CELL_TYPE_WEIGHTS: Final = "cell_type_weights"
SIGNALS_SENT: Final = "signals_sent"
SIGNALS_RECEIVED: Final = "signals_received"
COMPOSITION: Final = "composition"
SIGNALING: Final = "signaling"

# SCellBOW: obs, obsm, and keys of uns["sctumor"].
SUBPOPULATION: Final = "subpopulation"
SCELLBOW: Final = "X_scellbow"
SCELLBOW_UMAP: Final = "X_scellbow_umap"
SUBPOPULATIONS: Final = "subpopulations"
SURVIVAL: Final = "survival"

# The AnnData of a cohort's malignant cells: obs, and the key of uns["sctumor"] that marks it.
SAMPLE: Final = "sample"
BARCODE: Final = "barcode"
MARKER_GROUP: Final = "marker_group"
SURVIVAL_GROUP: Final = "sctumor_group"
ROW_SUM: Final = "sctumor_row_sum"
MALIGNANT_CELLS: Final = "malignant_cells"

# The AnnData of a cohort's cells: obs, obsm, varm, and keys of uns["sctumor"].
PATIENT: Final = "patient"
CONDITION: Final = "condition"
PCA: Final = "X_pca"
INTEGRATED: Final = "X_integrated"
SAMPLE_UMAP: Final = "X_umap_sample"
MEASURED: Final = "measured"
COHORT_SAMPLES: Final = "samples"
INTEGRATION: Final = "integration"
COMPARISONS: Final = "comparisons"
DIFFERENTIAL_EXPRESSION: Final = "differential_expression"
DIFFERENTIAL_ABUNDANCE: Final = "differential_abundance"
PATHWAY_ENRICHMENT: Final = "pathway_enrichment"
PROGRAMS: Final = "programs"
PROGRAM_SCORES: Final = "program_scores"

# The AnnData of a bulk cohort: obs, obsm, and the key of uns["sctumor"] that marks it.
MONTHS: Final = "months"
EVENT: Final = "event"
COVARIATES: Final = "covariates"
BULK_COHORT: Final = "bulk_cohort"

# A user's obs column whose name sctumor needs is kept under this prefix.
INPUT_PREFIX: Final = "input_"
