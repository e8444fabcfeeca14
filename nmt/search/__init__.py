"""Finds a model's likeliest outputs, or samples them. All of it works on token ids, not text.

Start with greedy.py, the plainest search. beam.py keeps several hypotheses at once.
"""
