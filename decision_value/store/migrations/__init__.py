"""All that is known of older store formats: their homes, their models and their results."""
