"""What a file says about its picture."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Facts:
    width: int  # as displayed
    height: int
    format: str  # by content: JPEG, PNG, WEBP, GIF, HEIF, AVIF, JXL, TIFF, BMP, DNG...
    taken_at: str | None = None  # ISO 8601, the camera's local time, with its offset where known
    latitude: float | None = None
    longitude: float | None = None
    from_camera: bool = False
