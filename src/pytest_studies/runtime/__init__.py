"""Seeds, shards, checkpoints, the fit process, R and Dask."""
