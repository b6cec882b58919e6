"""Trainers, objectives and the saved model. Knows nothing of evolution."""
