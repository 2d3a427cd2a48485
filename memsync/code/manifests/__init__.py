"""Reads a package's direct dependencies from its manifest, such as package.json or go.mod.

Start at `manifest.py`. `formats.py` parses each format, and `dependency.py` normalises names.
"""

from memsync.code.manifests.dependency import Dependency, canonical
from memsync.code.manifests.manifest import ECOSYSTEMS, Manifest, is_manifest, read

__all__ = ["ECOSYSTEMS", "Dependency", "Manifest", "canonical", "is_manifest", "read"]
