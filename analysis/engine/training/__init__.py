"""Training of the engine: `python -m analysis.engine.training CORPORA`."""
