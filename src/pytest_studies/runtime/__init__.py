"""Seeds, hashes, the fit process and what it reads, R and Dask."""
