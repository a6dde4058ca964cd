"""What must hold of the linked command."""

import re
import subprocess
from collections import Counter

from support import ANFER


def test_no_two_unwind_entries_start_at_one_address():
    """A linker may keep only one of them, and no exception then passes through the other."""
    frames = subprocess.check_output(["readelf", "--debug-dump=frames", ANFER], text=True)
    starts = Counter(re.findall(r" FDE .* pc=0*([1-9a-f][0-9a-f]*)\.\.", frames))
    assert len(starts) > 1000
    assert [start for start, count in starts.items() if count > 1] == []
