"""A company's network on loopback: real HTTP and SOCKS proxies, and TLS under its own authority.

The proxies know only the names given to `publish`. They look up no other, and forward nowhere else.
"""

import ssl
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import anyio
import tiny_proxy
import trustme
from anyio.abc import SocketAttribute
from anyio.from_thread import start_blocking_portal
from anyio.streams.tls import TLSStream

LOOPBACK = "127.0.0.1"
USER, PASSWORD = "ada", "proxy-password"
NOTHING_LISTENS = 1


class Office:
    def __init__(self, portal, folder):
        self.asked = []  # each host that a proxy was asked for
        self._portal, self._ports = portal, {}
        self._authority = trustme.CA()
        self._authority.cert_pem.write_to_path(path := folder / "company.pem")
        self.authority_file = str(path)
        self.http = self._proxy(tiny_proxy.HttpProxyHandler, tiny_proxy.HttpProxy)
        self.socks = self._proxy(tiny_proxy.Socks5ProxyHandler, tiny_proxy.Socks5Proxy)

    def publish(self, host, url, **certificate):
        """Serve a plain loopback server as https://host, and return that address."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert(host, **certificate).configure_cert(context)

        async def relay(stream):
            with suppress(Exception):  # the client hung up, or did not trust us
                async with stream, await anyio.connect_tcp(LOOPBACK, urlsplit(url).port) as server:
                    client = await TLSStream.wrap(
                        stream, server_side=True, ssl_context=context, standard_compatible=False
                    )
                    await tiny_proxy.create_tunnel(*map(tiny_proxy.SocketStream, (client, server)))

        self._ports[host] = self._listen(relay)
        return f"https://{host}"

    def _proxy(self, handler_kind, proxy_kind):
        """Its user, password, host and port."""
        office = self

        class Proxy(proxy_kind):
            async def negotiate(self):
                host, _ = await super().negotiate()
                office.asked.append(host)
                return LOOPBACK, office._ports.get(host, NOTHING_LISTENS)

        class Handler(handler_kind):
            def create_proxy(self, stream):
                return Proxy(stream, USER, PASSWORD)

        return f"{USER}:{PASSWORD}@{LOOPBACK}:{self._listen(Handler().handle)}"

    def _listen(self, handle):
        listener = self._portal.call(lambda: anyio.create_tcp_listener(local_host=LOOPBACK))

        async def serve():
            async with listener:
                await listener.serve(handle)

        self._portal.start_task_soon(serve)
        return listener.extra(SocketAttribute.local_port)


@contextmanager
def office_network(folder):
    with start_blocking_portal() as portal:
        try:
            yield Office(portal, folder)
        finally:
            portal.call(portal.stop, True)
