from tests.cli.conftest import seqwarp
from tests.service.conftest import settings

__all__ = ["seqwarp", "settings"]
