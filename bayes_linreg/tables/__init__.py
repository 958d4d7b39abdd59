"""From a table as its owner saved it to a Dataset. `read` runs these steps in order:

1. Find the cells and their names: `delimited` for text, `workbook` for .xlsx, `layout` for both.
2. Decide what each column holds, and read its numbers: `column`.
3. Choose the rows and columns to use: `selection`, with `row_numbers` to recognise counters.
4. Build the design matrix: `design`, or `formula` if the user wrote one.
"""
