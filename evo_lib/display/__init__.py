"""Plots, reports and widgets."""
