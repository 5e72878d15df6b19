"""The secret store, and the redaction of secrets from text."""
