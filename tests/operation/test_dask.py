"""Mapped work on a scheduler and two worker processes, which share only the bucket."""

import os
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client
from prefect import flow

from flows.mapping import map_step
from flows.service import Service
from postproc.errors import InputError, ServiceError
from tasks.archive.ensembles import reduced_fields
from tasks.archive.models import archived_ensembles
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tests.commands import BIN, free_port, running
from tests.operation.servers import ROOT
from tests.operation.world import in_bucket


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    port = free_port()
    address, loopback = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    web = ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", 1, "--no-nanny", *loopback, *web]
    with ExitStack() as stack:
        for arguments in (["scheduler", "--port", port, *loopback, *web], worker, worker):
            own = tmp_path_factory.mktemp("dask")
            paths = f"{os.environ['PYTHONPATH']}{os.pathsep}{ROOT}"
            environment = os.environ | {"TMPDIR": str(own), "PYTHONPATH": paths}
            options = {"cwd": own, "env": environment, "stderr": subprocess.DEVNULL}
            stack.enter_context(running([BIN / "dask", *arguments], **options))
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, 120)
        yield address


def on(address, settings):
    operation = settings.operation.model_copy(update={"dask_address": address})
    return settings.model_copy(update={"operation": operation})


def mapped(function, settings, items):
    return flow(lambda: map_step("map", function, settings, items), name="mapping")()


def decode(settings, delivery):
    store = Service(settings).store
    definition = load_definition(store, read_releases(store).current().definition)
    return os.getpid(), reduced_fields(store, delivery, definition)


def refuse(settings, item):
    raise InputError(f"{item} is bad.")


@pytest.mark.slow
def test_a_cluster_gives_what_this_machine_gives(
    prefect_server, cluster, world, world_folder, s3, address, tmp_path
):
    service = in_bucket(world_folder, tmp_path / "bucket", s3, address)
    deliveries = archived_ensembles(service.settings, service.store)
    results = []
    for own, settings in ((service, on(cluster, service.settings)), (world, world.settings)):
        for key in own.store.keys("derived/"):
            own.store.delete(key)
        results.append(mapped(decode, settings, deliveries))
        assert len(own.store.keys("derived/")) == len(deliveries)
    there, here = results
    assert len({process for process, _ in there} - {os.getpid()}) == 2
    np.testing.assert_equal([arrays for _, arrays in there], [arrays for _, arrays in here])


def test_a_workers_refusal_and_a_missing_cluster_are_messages(
    prefect_server, cluster, world, monkeypatch
):
    with pytest.raises(InputError, match="this is bad"):
        mapped(refuse, on(cluster, world.settings), ["this"])
    monkeypatch.setattr("flows.mapping.CLUSTER_SECONDS", 1)
    with pytest.raises(ServiceError, match="No Dask worker answers"):
        mapped(refuse, on(f"tcp://127.0.0.1:{free_port()}", world.settings), ["this"])
