"""How a web server presents a stored object."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath

# Listed here because `mimetypes` answers differently from machine to machine.
CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".nc": "application/x-netcdf",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".xml": "application/xml",
}
# The other files beside a bulletin gain its verification or withdrawal.
NEVER_CHANGED = ("bulletin.json", "trajectories.nc")


def headers(key: str) -> dict[str, str]:
    """An object's content type and caching rule, as arguments for boto3."""
    lasting = any(fnmatchcase(key, f"public/*/bulletins/*/{name}") for name in NEVER_CHANGED)
    return {
        "ContentType": CONTENT_TYPES.get(PurePosixPath(key).suffix, "application/octet-stream"),
        "CacheControl": "public, max-age=31536000, immutable" if lasting else "no-cache",
    }
