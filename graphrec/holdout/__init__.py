"""Splits and metrics. They lie below the models, since a learned model needs them too."""
