"""The workbench. Only panel.py knows of widgets, and the scripts in browser/ do the drawing."""
