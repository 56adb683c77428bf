# A peer of `domsieve flag`: one Sankoff reconstruction. Arguments: occurrences.tsv and tree.nwk, ready made.
suppressMessages(library(phangorn))
arguments <- commandArgs(trailingOnly = TRUE)
occurrences <- read.delim(arguments[1], colClasses = c("factor", "factor", rep("NULL", 7)))
present <- unclass(table(occurrences))
patterns <- phyDat(present, type = "USER", levels = 0:1)
cost <- matrix(c(0, 1, 2, 0), 2, dimnames = list(0:1, 0:1))
states <- ancestral.pars(read.tree(arguments[2]), patterns, type = "MPR", cost = cost)
