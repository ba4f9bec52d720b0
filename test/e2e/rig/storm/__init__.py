"""The parts of a seeded storm on a real API server: `site` and `users` act, and `audit` and `rest` judge."""
