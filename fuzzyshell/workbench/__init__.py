"""The workbench: a rule file, a form and its results, side by side in the browser."""
