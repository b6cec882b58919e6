"""From a file or a DataFrame to column roles, a split and arrays."""
