"""The report for coaches: static pages that open from disk."""
