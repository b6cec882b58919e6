"""From a table to a tuned model, and the search as a scikit-learn estimator."""
