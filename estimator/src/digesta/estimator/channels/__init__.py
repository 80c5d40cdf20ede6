"""Readings as plants give them, made into what the filter can use."""
