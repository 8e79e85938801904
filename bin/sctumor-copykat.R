#!/usr/bin/env Rscript
# CopyKAT on raw counts, genes x cells. Arguments: the directory that `sctumor export` wrote, and the output file.
arguments <- commandArgs(trailingOnly = TRUE)
library(copykat)

input <- function(name) file.path(arguments[1], name)
counts <- as.matrix(Matrix::readMM(input("matrix.mtx")))
dimnames(counts) <- list(readLines(input("genes.txt")), readLines(input("cells.txt")))
result <- copykat(
    rawmat = counts,
    sam.name = "sample",
    plot.genes = "FALSE",
    genome = if (readLines(input("organism.txt")) == "mouse") "mm10" else "hg20",
    n.cores = as.integer(Sys.getenv("OMP_NUM_THREADS", "1"))
)
stopifnot(file.copy("sample_copykat_prediction.txt", arguments[2]))
