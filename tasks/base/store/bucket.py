"""A store in an S3 bucket. Conditional writes stand in for the folder's lock."""

import random
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from botocore.config import Config
from botocore.exceptions import ClientError

from postproc.errors import InputError
from tasks.base.settings.operation import S3Settings
from tasks.base.store.bucket_faults import code_of, explained, status_of
from tasks.base.store.bucket_route import s3_client
from tasks.base.store.headers import headers
from tasks.base.store.objects import Change, Objects, StoreUnavailable

ADDRESS = re.compile(r"s3://([\w.-]{3,255})(?:/([^?#]*))?", re.ASCII | re.IGNORECASE)
RACES = 30


class Bucket(Objects):
    """Each key is an object below the prefix in `s3://bucket/prefix`."""

    def __init__(self, address: str, settings: S3Settings) -> None:
        if not (parts := ADDRESS.fullmatch(address.strip())):
            raise InputError(
                '`store` is neither a folder nor like "s3://bucket/prefix"',
                "Correct it; another vendor's address goes in `s3.endpoint`.",
            )
        self.name = parts[1]
        self._prefix = "".join(f"{part}/" for part in (parts[2] or "").split("/") if part)
        self._checked = False
        config = Config(
            connect_timeout=10,
            retries={"mode": "standard", "total_max_attempts": settings.attempts},
            s3={"addressing_style": settings.addressing},
            # Other vendors refuse boto3's default checksums, or store them inside the object.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with explained(self.location("")):
            self.client = s3_client(settings, config)

    def read(self, key: str) -> bytes | None:
        return self._get(key)[0]

    def signature(self, key: str) -> str:
        return self._head(key).get("ETag", "")

    def write(self, key: str, content: bytes) -> None:
        with self._explained():
            self.client.put_object(**self._at(key), Body=content, **headers(key))

    def create(self, key: str, content: bytes) -> bool:
        self._require_conditions()
        for _ in self._races(key):
            if self._put_if(key, content, None):
                return True
            # A refusal may also mean that a rival's write was under way, and that may yet fail.
            if self._writer(key) is not None:
                break
        return False

    def update(self, key: str, change: Change) -> None:
        for _ in self._races(key):
            old, tag = self._get(key)
            if (new := change(old)) is None or new == old:
                return
            self._require_conditions()
            if self._put_if(key, new, tag):
                return

    def keys(self, prefix: str) -> list[str]:
        with self._explained():
            pages = self.client.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=self._prefix + prefix
            )
            found = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        # Consoles and sync tools leave markers for folders.
        return sorted(key.removeprefix(self._prefix) for key in found if not key.endswith("/"))

    def delete(self, key: str) -> None:
        with self._explained():
            self.client.delete_object(**self._at(key))

    def upload(self, key: str, path: Path) -> None:
        with self._explained():
            self.client.upload_file(str(path), **self._at(key), ExtraArgs=headers(key))

    @contextmanager
    def as_file(self, key: str) -> Iterator[Path]:
        if self._writer(key) is None:
            raise self.missing(key)
        with TemporaryDirectory(prefix="regimecast-") as scratch:
            path = Path(scratch) / Path(key).name
            with self._explained():
                self.client.download_file(**self._at(key), Filename=str(path))
            yield path

    def check(self) -> None:
        key = f"checks/{uuid.uuid4().hex}"
        try:
            created, first = self._put_if(key, b"1", None), self._get(key)[1]
            sound = (
                created
                and not self._put_if(key, b"2", None)
                and self._put_if(key, b"3", first)
                and not self._put_if(key, b"4", first)
            )
        finally:
            self.delete(key)
        if not sound:
            raise InputError(
                f"The store {self.location('')} does not honour conditional writes (If-None-Match "
                "and If-Match), so a bulletin could be overwritten",
                "Upgrade it, or choose another.",
            )
        self._checked = True

    def location(self, key: str) -> str:
        return f"s3://{self.name}/{self._prefix}{key}"

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self.name, "Key": self._prefix + key}

    def _require_conditions(self) -> None:
        if not self._checked:
            self.check()

    def _get(self, key: str) -> tuple[bytes | None, str | None]:
        """The content and its ETag."""
        with self._explained():
            try:
                reply = self.client.get_object(**self._at(key))
            except self.client.exceptions.NoSuchKey:
                return None, None
            return reply["Body"].read(), reply["ETag"]

    def _put_if(self, key: str, content: bytes, tag: str | None) -> bool:
        """Write if the object still has this ETag, or for None if it is still absent."""
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        writer = uuid.uuid4().hex
        with self._explained():
            try:
                self.client.put_object(
                    **self._at(key),
                    Body=content,
                    Metadata={"writer": writer},
                    **headers(key),
                    **condition,
                )
            except ClientError as error:
                if status_of(error) not in (409, 412) and code_of(error) != "NoSuchKey":
                    raise
                # When a reply is lost, boto3's second attempt meets the first one's object.
                return self._writer(key) == writer
        return True

    def _writer(self, key: str) -> str | None:
        """The mark of the conditional write that made an object; None if there is no object."""
        if not (head := self._head(key)):
            return None
        return {name.lower(): value for name, value in head["Metadata"].items()}.get("writer", "")

    def _head(self, key: str) -> dict[str, Any]:
        """What the server knows of an object; empty if there is none."""
        with self._explained():
            try:
                return self.client.head_object(**self._at(key))
            except ClientError as error:
                if status_of(error) == 404:
                    return {}
                raise

    def _races(self, key: str) -> Iterator[None]:
        for lost in range(RACES):
            yield
            time.sleep(random.uniform(0, min(1, 0.02 * 2**lost)))
        raise StoreUnavailable(
            f"{self.location(key)} changed under {RACES} attempts to write it",
            "Run the command again when fewer workers are busy.",
        )

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.location(""), self.client.meta.endpoint_url)
