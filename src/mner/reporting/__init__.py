"""One self-contained HTML report, from gold posts and prediction files."""
