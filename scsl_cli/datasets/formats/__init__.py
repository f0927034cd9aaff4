"""The array files that researchers bring, each listed and read through one interface."""
