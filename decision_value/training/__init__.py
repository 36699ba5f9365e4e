"""What every network shares: the training loop, checkpoints, batches and layers."""
