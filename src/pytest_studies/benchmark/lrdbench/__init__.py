"""A benchmark's folder of evidence, whose files and columns are those of lrdbench."""
