"""Plain text: masking, measuring, cutting and escaping. Nothing here knows about sessions."""
