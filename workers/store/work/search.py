"""Finding jobs by a part of what people call them.

Each job has a line of its names, which Redis looks through in a list's order, so that a page costs no more than the
jobs up to its end, and no record is read.
"""

import re
import unicodedata
from functools import partial

import redis

from workers.store.backends.database import Sieve, key, texts
from workers.store.records.jobs import JobRecord

_names = partial(key, "job-names")  # project: hash of id to a text
_NAMING_LABEL = re.compile("sample|name", re.IGNORECASE)
"""Such as a sheet's `Sample_Name`."""
_PART_OF_ID = re.compile("[0-9a-f]{8,}")
"""A shorter word, such as `a1`, would be in some ids by chance."""
_STEP = 1000
"""Jobs in one call, during which Redis does nothing else."""

_LOOK = """
local read, start, stop, step = unpack(ARGV, 1, 4)
local ids = redis.call(read, KEYS[1], start, stop, "LIMIT", 0, step)
if #ids == 0 then return {} end
local reply = {ids[#ids]}
for place, names in ipairs(redis.call("HMGET", KEYS[2], unpack(ids))) do
    local fits = names
    for word = 5, #ARGV, 2 do
        fits = fits and string.find(ARGV[word + 1] == "id" and names .. " " .. ids[place] or names, ARGV[word], 1, true)
    end
    if fits then reply[#reply + 1] = ids[place] end
end
return reply
"""


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class JobSearch:
    def __init__(self, client: redis.Redis) -> None:
        self._look = client.register_script(_LOOK)

    def add(self, writes: redis.Redis, job: JobRecord) -> None:
        labels = (value for name, value in job.metadata.items() if _NAMING_LABEL.search(name))
        names = [str(value) for value in labels if isinstance(value, str | int | float)]
        names += filter(None, (name for file in job.files for name in (file.name, file.reference)))
        writes.hset(_names(job.project), job.id, _folded(" ".join(dict.fromkeys(names))))

    def remove(self, writes: redis.Redis, job: JobRecord) -> None:
        writes.hdel(_names(job.project), job.id)

    def sieve(self, project: str, text: str) -> Sieve | None:
        """For the jobs that have each of its words, in any case. None if it has no words."""
        words = dict.fromkeys(_folded(text).split())
        wanted = [part for word in words for part in (word, "id" if _PART_OF_ID.fullmatch(word) else "")]

        def look(index: str, start: str, stop: str, backwards: bool) -> tuple[list[str], str | None]:
            read = "ZREVRANGEBYLEX" if backwards else "ZRANGEBYLEX"
            reply = texts(self._look([index, _names(project)], [read, start, stop, _STEP, *wanted]))
            return reply[1:], reply[0] if reply else None

        return look if words else None
