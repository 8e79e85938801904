"""For each public sample, the predicted types that match each of its authors' labels.

A type matches with all its kinds, and a coarser one never does. The first entry of a label names the same cells. Types
after a semicolon have no label of their own in that sample, so its authors had to count them there.
"""

QIAN = {
    "Fibroblast": "fibroblast; perivascular mesothelial",
    "Endothelial": "endothelial",
    "Macrophage": "macrophage; myeloid",
    "T_cell": "t; nk",
    "B_cell": "b; plasma",
    "Epithelial": "epithelial",
}
SORTED_BLOOD = {"CD14+ Monocyte": "monocyte", "CD19+ B": "b; plasma", "CD34+": "progenitor", "CD56+ NK": "nk"}
SORTED_CD4 = ("CD4+ T Helper2", "CD4+/CD45RA+/CD25- Naive T", "CD4+/CD45RO+ Memory")
SORTED_CD8 = ("CD8+ Cytotoxic T", "CD8+/CD45RA+ Naive Cytotoxic")
MARROW = {
    "T": "t", "CTL": "t", "NK": "nk", "B": "b", "ProB": "b", "Plasma": "plasma", "Mono": "monocyte",
    "ProMono": "monocyte", "cDC": "cdc1_dendritic cdc2_dendritic", "pDC": "plasmacytoid_dendritic", "HSC": "progenitor",
    "Prog": "progenitor", "GMP": "progenitor", "earlyEry": "erythroid", "lateEry": "erythroid",
}  # fmt: skip
PANCREAS = dict.fromkeys(("alpha", "beta", "gamma", "delta"), "endocrine_epithelial") | {
    "ductal": "glandular_epithelial",
    "endothelial": "endothelial",
}
DUCTS = ("APOL1 high/hypoxic", "CRISP3 high/centroacinar like", "MHC Class II", "terminal ductal like")

# (file, column): {label: types}
LABELS = {
    ("cells/Wu2021_CID4465", "cell_type"): {
        "CAFs": "fibroblast", "PVL": "perivascular", "Endothelial": "endothelial", "Myeloid": "myeloid",
        "T-cells": "t; nk", "B-cells": "b", "Plasmablasts": "plasma", "Normal Epithelial": "epithelial",
    },
    ("cells/Wu2021_CID4465", "cell_type_minor"): {
        "CAFs MSC iCAF-like": "inflammatory_fibroblast", "CAFs myCAF-like": "myofibroblast",
        "PVL Immature": "pericyte", "PVL Differentiated": "smooth_muscle", "Cycling PVL": "perivascular",
        "Endothelial Lymphatic LYVE1": "lymphatic_endothelial",
        **dict.fromkeys(("Endothelial ACKR1", "Endothelial CXCL12", "Endothelial RGS5"), "endothelial"),
        "Macrophage": "macrophage", "Monocyte": "monocyte", "DCs": "dendritic", "Cycling_Myeloid": "myeloid",
        "T cells CD4+": "cd4_t regulatory_t", "T cells CD8+": "cd8_t", "Cycling T-cells": "t", "NK cells": "nk",
        "NKT cells": "t nk", "B cells Memory": "b", "Plasmablasts": "plasma",
        "Luminal Progenitors": "glandular_epithelial", "Mature Luminal": "glandular_epithelial",
    },
    **{(f"cells/Qian2020_OV{number}", "cell_type"): QIAN for number in (11, 12, 14)},
    ("cells/Puram2017_stroma-immune", "cell_type"): {
        "B cell": "b; plasma", "CD4 T cell": "cd4_t", "CD8 T cell": "cd8_t", "reg. T cell": "regulatory_t",
        "Dendritic": "dendritic", "Macrophage": "macrophage; monocyte", "Mast": "mast", "Endothelial": "endothelial",
        "Fibroblast": "fibroblast; perivascular",
    },
    ("clustering/pbmc_zheng_sorted", "cell_type"): {
        "T cell": "t", "B cell": "b; plasma", "CD34+": "progenitor", "NK cell": "nk", "CD14+": "monocyte",
    },
    ("clustering/pbmc_zheng_sorted", "sorted_population"): {
        **SORTED_BLOOD, **dict.fromkeys(SORTED_CD4, "cd4_t"), **dict.fromkeys(SORTED_CD8, "cd8_t"),
        "CD4+/CD25 T Reg": "regulatory_t",
    },
    ("cells/10x_PBMC3k", "cell_type"): {
        "Naive CD4 T": "cd4_t; regulatory_t", "Memory CD4 T": "cd4_t; regulatory_t", "CD8 T": "cd8_t", "NK": "nk",
        "B": "b; plasma", "CD14+ Mono": "monocyte", "FCGR3A+ Mono": "monocyte", "DC": "dendritic",
        "Platelet": "megakaryocyte",
    },
    ("cells/spacexr_lymphoid-tissue", "cell_type"): {
        "B": "b", "B_Plasma": "plasma", "DC": "dendritic", "Endo": "endothelial", "ILC": "; nk", "NK": "nk",
        "Macrophages": "macrophage", "Monocytes": "monocyte", "T_CD4": "cd4_t; regulatory_t", "T_CD8": "cd8_t",
        "VSMC": "perivascular; fibroblast",
    },
    ("cells/Moncada2020_PDAC-A-allgenes", "cell_type"): {
        **{f"Ductal - {name}": "glandular_epithelial" for name in DUCTS}, "Acinar cells": "acinar_epithelial",
        "Endocrine cells": "endocrine_epithelial", "Tuft cells": "epithelial", "T cells & NK cells": "t nk",
        "Macrophages A": "macrophage", "Macrophages B": "macrophage", "Monocytes": "monocyte", "mDCs A": "dendritic",
        "mDCs B": "dendritic", "pDCs": "plasmacytoid_dendritic", "Mast cells": "mast", "RBCs": "erythroid",
        "Endothelial cells": "endothelial", "Fibroblasts": "fibroblast; perivascular",
    },
    ("cells/Peng2019_pooled-fewgenes", "cell_type"): {
        "Acinar": "acinar_epithelial", "Ductal": "glandular_epithelial", "Endocrine": "endocrine_epithelial",
        "B": "b; plasma", "T": "t; nk", "Myeloid": "myeloid", "Endothelial": "endothelial", "Fibroblast": "fibroblast",
        "Stellate": "perivascular",
    },
    ("cells/scMetaLink_CRC-fewgenes", "cell_type"): {
        "T": "t; nk", "B": "b", "Plasma": "plasma", "Normal Epithelial": "epithelial", "CAF": "fibroblast",
        "Normal Fibroblast": "fibroblast", "Normal Macrophage": "macrophage; dendritic", "TAM": "macrophage; dendritic",
        "Monocyte": "monocyte; neutrophil", "Endothelial": "endothelial", "Pericyte": "pericyte", "Mast": "mast",
        "SMC": "smooth_muscle", "Gliacyte": "schwann",
    },
    ("cells/Li2017_normal-mucosa", "cell_type"): {
        "Epithelial": "epithelial", "Bcell": "b; plasma", "Tcell": "t; nk", "Macrophage": "macrophage; myeloid",
        "Fibroblast": "fibroblast; perivascular", "MastCell": "mast", "Endothelial": "endothelial",
    },
    ("cells/vanGalen2019_BM2", "cell_type"): MARROW,
    ("cells/vanGalen2019_AML328-D0", "cell_type"): MARROW,
    ("clustering/pancreas_baron", "cell_type"): PANCREAS,
    ("clustering/pancreas_segerstolpe", "cell_type"): PANCREAS,
}  # fmt: skip
