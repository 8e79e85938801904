"""Allele counts at SNPs: loss of heterozygosity (LOH) in groups and in single cells, and mixed genotypes."""
