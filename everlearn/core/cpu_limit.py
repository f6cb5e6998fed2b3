"""How many cores a container may use. Libraries count the machine's, and are then throttled."""

import math
from contextlib import suppress
from pathlib import Path


def cpu_limit(groups: Path = Path("/sys/fs/cgroup")) -> int | None:
    """Reads the limit in cores from either version of Linux's control groups. None if there is none."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no limit is spelled "max" in the one, and -1 in the other
            quota, period = (int(word) for name in names for word in (groups / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None
