"""From a file to typed columns. A cell passes through these modules in this order.

sources    bytes to text, or to a workbook's rows (with `sheets`)
cutting    text to rows of cells
layout     which row is the header, and which rows are records
fields     what one column holds, by the spellings in `spelling` and `moments`
schema     the fields of a table: learnt once, then applied to any rows
"""
