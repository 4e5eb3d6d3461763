"""Places: countries, regions, mixtures of positions, their distances, and coarsening."""
