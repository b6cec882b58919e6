"""A search as users run it: the loop, with limits, a journal, workers and checks.

search       what users call. It is a `ledger`, which is a `history` that grows
broods       the loop, with several generations open; `limits` and `convergence` end it
objective    the objective's protocol; `evaluation` is one call of it
journal      the file; `records` are its lines, and `resuming` goes on from them
sameness     is it still the same objective? `rules` checks users' strategies
workers      many calls at once, in the `places` that there are; `shipping` and `remote` get an
             objective into another process
"""
