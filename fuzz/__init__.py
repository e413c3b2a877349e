"""Coverage-guided fuzzing of every parser. `scripts/fuzz.sh` builds for it and runs it."""
