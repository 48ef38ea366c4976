"""Sessions on real workers, which these tests share."""
