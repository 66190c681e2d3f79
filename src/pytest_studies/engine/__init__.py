"""The one way from laws, methods and replicates to a table of answers."""
