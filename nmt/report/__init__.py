"""The HTML report, drawn from results that it is given."""
