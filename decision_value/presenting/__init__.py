"""Figures as words, spreadsheets and lists of clips."""
