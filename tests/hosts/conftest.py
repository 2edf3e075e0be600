from tests.service.conftest import settings

__all__ = ["settings"]
