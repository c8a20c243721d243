"""Files of posts.

A container (JSON, a table, columns, lines) yields records, `records` turns a record of any dialect into a post,
and `reading` and `writing` choose between them.
"""
