"""Wyscout's public data set and its match files. kloppy's readers lose take-ons, substitutions and some passes."""
