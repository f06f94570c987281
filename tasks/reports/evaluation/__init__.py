"""`regimecast evaluate`: the folds' work, and the files that it ends in."""
