"""One module for each stage of the graph. A function under `@step` here becomes an asset, with nothing else to do.

Every run reads these declarations, also one with nothing to do. So whatever needs PyTorch comes through `deferred`.
"""
