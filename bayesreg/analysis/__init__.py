"""The report on a table, in the order in which it is made:

options, recipes     what was asked for, and the models that this means
search, contest      the further models that are tried, and which is best; left_out scores a target of 0 and 1
computing            every statistic, with the help of columns, coefficients, penalty and errors
findings             what it returns: data, with one record a model
writing/             the findings as sentences and figures; it runs no statistics
table_report         `br.report`, and the files
"""
