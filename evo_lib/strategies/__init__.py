"""Strategies. Read genetic.py first; each other file is one advanced strategy."""
