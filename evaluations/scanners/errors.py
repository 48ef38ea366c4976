class ScannerRefusedError(ValueError):
    """The message says what to change."""
