"""Where StatsBomb files come from, and how they are checked on the way in."""
