"""Where evolution meets training: problems, landscapes, comparisons and tuning."""
