"""What the learned designers share. Only `options` is light: the rest imports torch or numba."""
