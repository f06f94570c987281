"""Create the settings' bucket, and let anyone read its `public/`. This replaces its policy."""

import sys
from contextlib import suppress
from pathlib import Path

from tasks.base.settings.loading import load_settings
from tasks.base.store.bucket import Bucket


def prepare(bucket: Bucket) -> None:
    client = bucket.client
    region = client.meta.region_name
    # Amazon needs the region named, except for us-east-1, which it refuses to have named.
    where = {"CreateBucketConfiguration": {"LocationConstraint": region}}
    if region in (None, "us-east-1", "aws-global"):
        where = {}
    with suppress(client.exceptions.BucketAlreadyOwnedByYou, client.exceptions.BucketAlreadyExists):
        client.create_bucket(Bucket=bucket.name, **where)
    policy = Path(__file__).with_name("bucket-policy.json").read_text()
    place = bucket.location("").removeprefix("s3://")
    client.put_bucket_policy(Bucket=bucket.name, Policy=policy.replace("BUCKET/PREFIX/", place))


if __name__ == "__main__":
    settings = load_settings(*sys.argv[1:])
    prepare(Bucket(settings.store, settings.s3))
