name: base
version: 1.0.0
summary: What every node needs - administrators and their keys, sudo rules, kernel parameters and time.
