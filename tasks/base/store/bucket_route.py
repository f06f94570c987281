"""The way to the bucket. boto3 alone would ignore ALL_PROXY, and it does not speak SOCKS."""

import os
from collections.abc import Callable
from typing import Any

import boto3
import certifi
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.config import Config
from botocore.exceptions import HTTPClientError
from urllib3.contrib.socks import SOCKSProxyManager
from urllib3.exceptions import HTTPError

from tasks.base.network import SOCKS, STORE_TRUST, proxy_for
from tasks.base.network_faults import connection_fault
from tasks.base.settings.operation import S3Settings

SILENCE_SECONDS = 60


def s3_client(settings: S3Settings, config: Config) -> Any:
    """A client that goes by the same proxy as all others, and does not retry a barred way."""
    session = boto3.Session()
    client = session.client("s3", settings.region, endpoint_url=settings.endpoint, config=config)
    proxy = proxy_for(endpoint := client.meta.endpoint_url)
    if proxy and proxy.startswith(SOCKS):
        client.meta.events.register("before-send.s3", _socks_sender(proxy))
    elif proxy:
        config = config.merge(Config(proxies={"http": proxy, "https": proxy}))
        client = session.client(
            "s3", settings.region, endpoint_url=settings.endpoint, config=config
        )

    def stop_if_barred(caught_exception: Exception | None, **_: object) -> None:
        if caught_exception and not connection_fault(endpoint, caught_exception).may_pass:
            raise caught_exception

    client.meta.events.register_first("needs-retry.s3", stop_if_barred)
    return client


def _socks_sender(proxy: str) -> Callable[..., AWSResponse]:
    authorities = os.environ.get(STORE_TRUST) or os.environ.get("SSL_CERT_FILE") or certifi.where()
    pool = SOCKSProxyManager(proxy, ca_certs=authorities, timeout=SILENCE_SECONDS, maxsize=10)

    def send(request: AWSPreparedRequest, **_: object) -> AWSResponse:
        try:
            reply = pool.urlopen(
                request.method,
                request.url,
                body=request.body,
                headers=dict(request.headers),
                retries=False,
                redirect=False,
                preload_content=False,
                decode_content=False,
            )
        except HTTPError as error:
            raise HTTPClientError(error=error) from None
        return AWSResponse(request.url, reply.status, reply.headers, reply)

    return send
