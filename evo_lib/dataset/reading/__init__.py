"""From a file to typed columns. A cell passes through these modules in this order.

sources    bytes to text, or to a workbook's rows (with `sheets`)
cutting    text to rows of cells
layout     which rows are records (with `rows` and `header`)
cells      those three steps in one, for any source
fields     what one column holds, by the spellings in `spelling` and `moments`
schema     the fields of a table: learnt once, then applied to any rows
"""
