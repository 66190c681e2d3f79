"""The property differential, which shows that every clause can decide a verdict."""
