"""A search as users run it: the loop, with limits, a journal, workers and checks."""
