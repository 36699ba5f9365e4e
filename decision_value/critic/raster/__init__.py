"""The thesis's critic: a CNN over the four-channel image."""
