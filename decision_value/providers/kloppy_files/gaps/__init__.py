"""What kloppy's event readers lose or trip on, one module for each provider.

Each has `read`, which takes the `Facts` from the raw files and mends our own copies of them for kloppy; and `amend`,
which says from an event's raw record what is to change in its touch, or None if it is no touch of the ball.
"""
