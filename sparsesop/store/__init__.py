"""Saved objects: a versioned folder of plain arrays and a manifest, never pickle."""

from sparsesop.store.loading import Saved, load, read
from sparsesop.store.manifest import is_saved
from sparsesop.store.saving import check_destination, save

__all__ = ["Saved", "check_destination", "is_saved", "load", "read", "save"]
