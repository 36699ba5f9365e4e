"""One module for each stage of the graph. A function under `@step` here becomes an asset, with nothing else to do."""
