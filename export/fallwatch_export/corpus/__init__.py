"""Labelled recordings and what is made from them."""
