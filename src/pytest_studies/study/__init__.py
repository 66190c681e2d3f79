"""Simulation studies: their declarations, their runs and the checks of their evidence."""
