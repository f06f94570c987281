"""How a web server presents a stored object."""

from pathlib import PurePosixPath

from tasks.base.store.kinds import kind_of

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


def headers(key: str) -> dict[str, str]:
    """An object's content type and caching rule, as arguments for boto3."""
    lasting = kind_of(key).never_changes
    return {
        "ContentType": CONTENT_TYPES.get(PurePosixPath(key).suffix, "application/octet-stream"),
        "CacheControl": "public, max-age=31536000, immutable" if lasting else "no-cache",
    }
