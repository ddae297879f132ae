"""The recipe for the `fast` profile's adapter: `pack` a bundle, then `train` on it.

Only `pack` needs scenetag. The rest needs PyTorch, NumPy, Pillow and safetensors, so it can run elsewhere.
"""
