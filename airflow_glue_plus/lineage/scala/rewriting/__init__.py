"""Rewrites tree-sitter's tree of a Scala script as a Python syntax tree, one kind of construct a file.

Scala's constructs hold each other, so each function is handed a ``nodes.Rewriter`` with which to rewrite its parts.
"""
