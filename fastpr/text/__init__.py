"""Features of texts, and their authors."""
