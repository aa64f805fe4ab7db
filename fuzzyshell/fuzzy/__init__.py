"""Shapes, operators and reducers, each written once as arithmetic on graph nodes."""
