#!/usr/bin/env Rscript
# PreCanCell on log CP10k, as its training data are. Arguments: the directory that `sctumor export` wrote, and the
# output file.
arguments <- commandArgs(trailingOnly = TRUE)
library(PreCanCell)

input <- function(name) file.path(arguments[1], name)
counts <- as.matrix(Matrix::readMM(input("matrix.mtx")))
dimnames(counts) <- list(readLines(input("genes.txt")), readLines(input("cells.txt")))
# A data frame: PreCanCell_data's check of its input's class fails on a matrix from R 4.2 on.
logged <- as.data.frame(log1p(sweep(counts, 2, colSums(counts) / 1e4, "/")))
result <- PreCanCell_classifier(PreCanCell_data(logged), cores = as.integer(Sys.getenv("OMP_NUM_THREADS", "1")))
write.table(result, arguments[2], sep = "\t", quote = FALSE, row.names = FALSE)
