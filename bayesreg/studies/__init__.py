"""Questions that are asked of many fits."""
