"""The default critic: small networks over named features of the scene and the action."""
