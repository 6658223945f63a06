from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportSummary:
    """What a file holds."""

    entries: int
    """Placeholders included."""
    placeholders: int
    """Entries that were hidden from the exporter, of which it has only the id and the parents."""
    blobs: int
    boards: int
    board_changes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportSummary(ExportSummary):
    """What a file holds, and what became of its entries and its boards' changes."""

    added: int = 0
    unchanged: int = 0
    """They were there already."""
    filled: int = 0
    """They took the place of a placeholder."""
    erased: int = 0
    """They were there whole, and are now erased, as they are in the file."""
    uncompared: int = 0
    """An entry with the same id and parents is there, hidden from the importer, and was left as it is."""
