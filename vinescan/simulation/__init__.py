"""A seeded vineyard, drive and harvest with exact truth. All that it makes is simulated."""
