"""The service's processes: workers, their engines, the private Redis, and the supervisor of them all."""
