# Writes this folder's files: the same 60 genes x 24 cells in each kind of object. test_r_objects.py knows the values.
# Rscript make.R, here, once with SeuratObject 4 and SingleCellExperiment, and once with SeuratObject 5.
library(SeuratObject)
library(Matrix)

counts <- outer(1:60, 1:24, function(gene, cell) (gene * cell) %% 7 * ((gene + cell) %% 3 == 0))
dimnames(counts) <- list(paste0("ZNF", 1:60 + 200), paste0("cell", 1:24, "-1"))
sparse <- as(counts, "CsparseMatrix")
about <- data.frame(kind = factor(rep(c("T cell", "épithélial"), 12)), donor = rep(c("a", "b", NA), 8), rank = 1:24)
rownames(about) <- colnames(counts)

seurat <- CreateSeuratObject(sparse, meta.data = about)
seurat[["ADT"]] <- CreateAssayObject(sparse[1:3, ] + 1)
DefaultAssay(seurat) <- "ADT"
seurat@misc$code <- compiler::cmpfun(function(x) x + 1)

if (packageVersion("SeuratObject") >= "5") {
  seurat[["RNA"]]$data <- log1p(sparse)
  saveRDS(seurat, "seurat5.rds")
  seurat[["RNA"]] <- split(seurat[["RNA"]], f = about$kind)
  saveRDS(seurat, "seurat5_split.rds", compress = "xz")
} else {
  saveRDS(seurat, "seurat4.rds")
  experiment <- SingleCellExperiment::SingleCellExperiment(list(logcounts = log1p(counts), counts = sparse), colData = about)
  note <- "something else"
  save(note, experiment, file = "experiment.RData")
  save(seurat, experiment, file = "two.RData", compress = "bzip2")
  saveRDS(as(sparse, "TsparseMatrix"), "sparse.rds", compress = FALSE)
  saveRDS(as.data.frame(t(counts)), "frame.rds")
}
