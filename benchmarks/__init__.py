"""mner's speed beside plain PyTorch. `docs/speed.md` has the commands and the figures."""
