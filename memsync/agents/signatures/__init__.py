"""The signatures agent, which warns of a change that breaks callers, and of no other.

`detect.py` runs two checks: `changed.py` for functions whose parameters changed, and `lost.py` for
names that were removed or hidden. `links.py` finds the callers, `parsing.py` reads parameters and
arguments, `parameters.py` compares them, and `breaks.py` words the warnings.
"""

from memsync.agents.signatures.detect import run

__all__ = ["run"]
