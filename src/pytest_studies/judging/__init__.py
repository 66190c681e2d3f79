"""Statistics and rules: tables in, tables out, no I/O."""
