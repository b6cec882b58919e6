"""The kinds of gene: a list of values, a range, a distribution, and one that depends on another.

Every gene has `len(gene)` positions. `gene[position]` is a value, and `gene.position(value)` finds
it again. Evolution works on positions alone, so it does not need to know a gene's kind.
"""
