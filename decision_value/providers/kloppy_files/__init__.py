"""Other providers' events, and anyone's tracking, read by kloppy from the files that a matches.toml names."""
