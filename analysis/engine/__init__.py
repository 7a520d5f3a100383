"""The trained engine behind the method `auto`. It runs on NumPy; only `training` needs PyTorch."""
