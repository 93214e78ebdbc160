"""The rules as compiled functions over arrays, and the object API on top of them."""
