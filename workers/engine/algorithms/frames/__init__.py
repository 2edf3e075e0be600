"""DNA as it can be read: on both strands, or translated in six frames."""
