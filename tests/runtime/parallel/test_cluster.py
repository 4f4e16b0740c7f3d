"""A real scheduler and real worker processes, on loopback."""

import os
import signal
import socket
from functools import partial

import numpy as np
import pytest

import gmmrec
from gmmrec.features.store import extraction
from gmmrec.gmm import ml
from gmmrec.runtime.parallel.shards import Shards


@pytest.fixture(scope="module")
def client(needs):
    distributed = needs("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client
        for connection in needs("gmmrec.runtime.parallel.cluster")._clients.values():
            connection.close()  # Or it would go on calling the scheduler.


@pytest.fixture(autouse=True)
def many_shards(monkeypatch):
    monkeypatch.setattr(extraction, "SHARD_UTTERANCES", 3)


def train(voices, **options):
    return gmmrec.train(voices / "train", "gender", mixtures=4, passes=2, mmi=2, cache=False, **options)


def means(model):
    return np.array([hmm.gmm.means for hmm in model.recogniser.hmms])


def test_map_sum_and_derive_agree_with_threads(client, monkeypatch):
    from gmmrec.runtime.parallel import cluster

    monkeypatch.setattr(cluster, "_FAN_IN", 3)
    for shards in (Shards(range(50), 2), cluster.ClusterShards.of(range(50), client)):
        shifted = shards.compute(partial(pow, exp=2), "").derive(int.__add__, range(50))
        assert list(shifted.map(abs)) == [n * n + n for n in range(50)]
        assert shifted.sum(str) == "".join(str(n * n + n) for n in range(50))


def test_a_cluster_trains_the_local_model_even_if_a_worker_is_killed(client, voices, monkeypatch):
    whole = train(voices, scheduler=client)
    np.testing.assert_allclose(means(whole), means(train(voices)), atol=1e-4)
    victim, reestimate, killed = min(client.run(os.getpid).values()), ml.reestimate, []

    def kill_once(shards, state):
        if len(state.passes) == 2 and not killed:
            killed.append(os.kill(victim, signal.SIGKILL))
        return reestimate(shards, state)

    monkeypatch.setattr(ml, "reestimate", kill_once)
    assert np.array_equal(means(train(voices, scheduler=client)), means(whole))
    assert killed


def test_a_cluster_trains_several_states(client, voices):
    local, remote = (train(voices, states=3, scheduler=where).recogniser.hmms for where in (None, client))
    for ours, theirs in zip(local, remote, strict=True):
        np.testing.assert_allclose(ours.transitions, theirs.transitions, atol=1e-5)
        np.testing.assert_allclose(*([gmm.means for gmm in hmm.states] for hmm in (ours, theirs)), atol=1e-4)


def test_the_ubm_trains_on_a_cluster(client, voices):
    local, remote = (gmmrec.train(voices / "train", "age", system="ubm", scheduler=where) for where in (None, client))
    ages = [[p.age for p in gmmrec.predict(voices / "test", model)] for model in (local, remote)]
    assert ages[0] == pytest.approx(ages[1], abs=0.2)


def test_commands_score_through_an_address(client, cli, voices, gender_model, monkeypatch):
    monkeypatch.chdir(voices)
    for command in (["predict", "test/audio", "--model", gender_model], ["evaluate", gender_model, "test"]):
        assert cli(*command, "--scheduler", client.scheduler.address).stdout == cli(*command).stdout


def test_an_absent_scheduler_is_named(client, cli, voices, gender_model, monkeypatch):
    monkeypatch.setattr("gmmrec.runtime.parallel.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held but not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = cli("evaluate", gender_model, voices / "test", "--scheduler", address, status=1)
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr
