"""Keeping a deployment healthy: checks, housekeeping, backups, and salvage after a loss."""
