"""Usage to dollars, by model, date, TTL, tier and the user's own rates."""
