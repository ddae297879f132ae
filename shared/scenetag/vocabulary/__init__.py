"""The default tags: names, parents, aliases and prompts, and how an embedding is scored against them."""
