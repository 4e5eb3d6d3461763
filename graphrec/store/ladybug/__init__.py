"""The embedded store: one Ladybug file, which is never changed, only replaced."""
