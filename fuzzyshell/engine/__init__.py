"""Turns a model into a graph, and scores encoded records with it."""
