"""The order in which waiting jobs start.

Jobs that have already started go first. Then the projects take turns, a job each, and the one that
was served longest ago is next. A project's turns alternate in the same way between its two lines:
single jobs, and those of batches. Each line is in order of age.

No clock is involved, so a job's position is exact until another job joins or leaves.
"""

from collections.abc import Sequence

from redis import Redis
from redis.client import Pipeline

from workers.store.backends.database import key, texts
from workers.store.records import now
from workers.store.records.jobs import JobRecord

_STARTED = "started"

_PRELUDE = """
local turns = KEYS[1]
local function served(name) return tonumber(redis.call('HGET', turns .. ':served', name) or 0) end
local function size(line) return redis.call('ZCARD', turns .. ':' .. line) end
local function head(line, most) return redis.call('ZRANGE', turns .. ':' .. line, 0, most - 1) end
local function lines(project)
    local single, batched = 'single:' .. project, 'batched:' .. project
    if served(batched) < served(single) then return batched, single end
    return single, batched
end
"""
FIRST = (
    _PRELUDE
    + """
local function deal(hands, into, most)
    for round = 1, most do
        local before = #into
        for _, hand in ipairs(hands) do
            if #into < most then into[#into + 1] = hand[round] end
        end
        if #into == before then break end
    end
    return into
end
local function first(most)
    local hands = {}
    for at, project in ipairs(head('projects', most)) do
        local one, other = lines(project)
        hands[at] = deal({head(one, most), head(other, most)}, {}, most)
    end
    return deal(hands, head('started', most), most)
end
local function first_not_in(list, most)
    local taken, ids = {}, {}
    for _, id in ipairs(redis.call('LRANGE', list, 0, -1)) do taken[id] = true end
    for _, id in ipairs(first(most + redis.call('LLEN', list))) do
        if #ids < most and not taken[id] then ids[#ids + 1] = id end
    end
    return ids
end
"""
)
"""Lua that defines `first_not_in(list, most)`, for the turns whose name is the first key."""
_SETTLE = (
    _PRELUDE
    + """
local project, line_served = ARGV[1], ARGV[2]
if line_served then
    local turn = redis.call('HINCRBY', turns .. ':served', ':turn', 1)
    redis.call('HSET', turns .. ':served', project, turn, line_served, turn)
end
if size('single:' .. project) + size('batched:' .. project) > 0 then
    redis.call('ZADD', turns .. ':projects', served(project), project)
else
    redis.call('ZREM', turns .. ':projects', project)
end
"""
)
_LOCATE = (
    _PRELUDE
    + """
local project, line = ARGV[1], ARGV[2]
local rank = redis.call('ZRANK', turns .. ':' .. line, ARGV[3])
if not rank or line == 'started' then return rank end
local one, other = lines(project)
local round = rank + (line == one and math.min(size(other), rank) or math.min(size(one), rank + 1))
local ahead, earlier = size('started') + round, 1
for _, each in ipairs(head('projects', 0)) do
    if each == project then earlier = 0 else
        ahead = ahead + math.min(size('single:' .. each) + size('batched:' .. each), round + earlier)
    end
end
return ahead
"""
)


def line_of(job: JobRecord) -> str:
    """A job that has started is first in line for one worker, and takes its turn for any more."""
    if job.claims and not job.running_steps:
        return _STARTED
    return f"{'batched' if job.batch else 'single'}:{job.project}"


class Turns:
    def __init__(self, client: Redis, *name: str) -> None:
        self._redis, self.name = client, key("turns", *name)
        self._members = f"{self.name}:members"

    def join(self, writes: Pipeline, job: JobRecord) -> None:
        since = now() if job.running_steps else job.created_at
        writes.zadd(f"{self.name}:{line_of(job)}", {job.id: since.timestamp()})
        writes.sadd(self._members, job.id)
        writes.eval(_SETTLE, 1, self.name, job.project)

    def leave(self, writes: Pipeline, job: JobRecord, served: bool) -> None:
        """If it was `served`, its project has had its turn."""
        line = line_of(job)
        writes.zrem(f"{self.name}:{line}", job.id)
        writes.srem(self._members, job.id)
        writes.eval(_SETTLE, 1, self.name, job.project, *([line] if served and line != _STARTED else []))

    def count(self, reads: Pipeline) -> None:
        reads.scard(self._members)

    def locate(self, reads: Pipeline, job: JobRecord) -> None:
        reads.eval(_LOCATE, 1, self.name, job.project, line_of(job), job.id)

    def members(self) -> list[str]:
        """Oldest first."""
        return sorted(texts(self._redis.smembers(self._members)))

    def first(self, most: int, skipping: str) -> Sequence[str]:
        """The next to start, but for those in the list that is named."""
        script = FIRST + "return first_not_in(KEYS[2], tonumber(ARGV[1]))"
        return texts(self._redis.eval(script, 2, self.name, skipping, most))
