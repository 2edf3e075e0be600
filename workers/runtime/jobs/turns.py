"""The order in which waiting jobs start.

Jobs that have already started go first. Then the projects take turns, a job each, and the one that
was served longest ago is next. A project's turns alternate in the same way between its two lines:
single jobs, and those of batches. Each line is in order of age.

A job that has held a worker for whole seconds costs its project as many further turns, so projects
share the pool's time, whatever their jobs' sizes. This is start-time fair queueing (Goyal et al., 1996),
with turns for its virtual clock. Debts lapse whenever no job waits.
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
local function served_last(project) return math.max(served(':turn'), served(project)) end
local function owed(project) return math.max(0, served(project) - served_last(head('projects', 1)[1])) end
local function lines(project)
    local single, batched = 'single:' .. project, 'batched:' .. project
    if served(batched) < served(single) then return batched, single end
    return single, batched
end
"""
FIRST = (
    _PRELUDE
    + """
local function alternating(project, most)
    local one, other = lines(project)
    local ones, others, ids = head(one, most), head(other, most), {}
    for at = 1, math.max(#ones, #others) do
        ids[#ids + 1] = ones[at]
        ids[#ids + 1] = others[at]
    end
    return ids
end
local function first(most)
    local waiting, ids = {}, head('started', most)
    for at, project in ipairs(head('projects', most)) do
        local debt = owed(project)
        for round, id in ipairs(alternating(project, most)) do
            waiting[#waiting + 1] = {id = id, order = (debt + round) * most + at}
        end
    end
    table.sort(waiting, function(a, b) return a.order < b.order end)
    for at = 1, math.min(#waiting, most - #ids) do ids[#ids + 1] = waiting[at].id end
    return ids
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
local project, seconds, line_served = ARGV[1], tonumber(ARGV[2]), ARGV[3]
if line_served then
    local turn = served_last(project) + 1
    redis.call('HSET', turns .. ':served', ':turn', turn, project, turn, line_served, turn)
elseif seconds > 0 then
    local due = redis.call('HINCRBY', turns .. ':served', project, seconds)
    redis.call('HSET', turns .. ':served', ':due', math.max(served(':due'), due))
end
if size('single:' .. project) + size('batched:' .. project) > 0 then
    redis.call('ZADD', turns .. ':projects', served(project), project)
else
    redis.call('ZREM', turns .. ':projects', project)
end
if size('projects') == 0 and served(':due') > served(':turn') then
    redis.call('HSET', turns .. ':served', ':turn', served(':due'))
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
local ahead, earlier, turn = size('started') + round, 1, round + owed(project)
for _, each in ipairs(head('projects', 0)) do
    if each == project then earlier = 0 else
        local its_turns = math.max(turn - owed(each) + earlier, 0)
        ahead = ahead + math.min(size('single:' .. each) + size('batched:' .. each), its_turns)
    end
end
return ahead
"""
)


def line_of(job: JobRecord) -> str:
    """A job that has started is first in line for one worker, and takes its turn for any more.

    One that did not fit in a side lane has yet to have its turn, or a batch of such jobs would pass all others.
    """
    if job.claims and not job.running_steps and not (job.heavy and job.steps[-1].lane):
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
        writes.eval(_SETTLE, 1, self.name, job.project, 0)

    def leave(self, writes: Pipeline, job: JobRecord, served: bool) -> None:
        """If it was `served`, its project has had its turn."""
        line = line_of(job)
        writes.zrem(f"{self.name}:{line}", job.id)
        writes.srem(self._members, job.id)
        writes.eval(_SETTLE, 1, self.name, job.project, 0, *([line] if served and line != _STARTED else []))

    def charge(self, writes: Pipeline, project: str, seconds: int) -> None:
        writes.eval(_SETTLE, 1, self.name, project, seconds)

    def count(self, reads: Pipeline) -> None:
        reads.scard(self._members)

    def locate(self, reads: Pipeline, job: JobRecord) -> None:
        reads.eval_ro(_LOCATE, 1, self.name, job.project, line_of(job), job.id)

    def members(self) -> list[str]:
        """Oldest first."""
        return sorted(texts(self._redis.smembers(self._members)))

    def first(self, most: int, skipping: str) -> Sequence[str]:
        """The next to start, but for those in the list that is named."""
        script = FIRST + "return first_not_in(KEYS[2], tonumber(ARGV[1]))"
        return texts(self._redis.eval_ro(script, 2, self.name, skipping, most))
