"""Callbacks: sending them, and where they may be sent."""
