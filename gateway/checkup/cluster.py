"""Checks of a cluster's two servers, its volume and its nodes. They change nothing."""

import time
from collections.abc import Iterator

from channels.findings import Finding
from gateway.checkup import machine
from gateway.checkup.running import Check, in_thread, refusal
from gateway.cluster import claim
from gateway.cluster.greeting import greet
from gateway.cluster.volume import Volume
from gateway.config.cluster import ClusterSettings
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.store import leases, postgres_facts
from gateway.store.database import StoreError, Tx
from gateway.store.schema import REVISION

_SKEW = 1  # seconds


def checks(home: Home, config: Config, cluster: ClusterSettings) -> Iterator[Check]:
    yield Check("database", in_thread(lambda: _database(cluster)))
    yield Check("redis", in_thread(lambda: _redis(cluster)))
    yield Check("cluster", in_thread(lambda: _cluster(home, config, cluster)))


def _database(cluster: ClusterSettings) -> Iterator[Finding]:
    try:
        with postgres_facts.reading(cluster.database_url) as (tx, revision):
            version, size, may_create, is_durable = postgres_facts.server(tx)
            yield Finding("ok", f"PostgreSQL {version} answers, and holds {machine.size(size)}.")
            if revision == REVISION:
                yield from machine.dead_letters(tx)
            elif not may_create:
                yield Finding("error", "This user may not make tables.", "Make it the owner.")
            elif revision:
                fix = "Stop every node, and start this version, which upgrades it."
                yield Finding("note", "It is in an older format.", fix)
            if not is_durable:
                fix = "Switch `fsync` and `synchronous_commit` on."
                yield Finding("warning", "A crash of the server can lose messages.", fix)
            yield from _clock(tx)
    except StoreError as error:
        fix = "Check `database_url` under [cluster], and that the server is running."
        yield Finding("error", f"PostgreSQL cannot be used: {str(error).rstrip('.')}.", fix)
    except Fatal as error:
        yield refusal(error)


def _clock(tx: Tx) -> Iterator[Finding]:
    """Leases go by the server's, but schedules, budgets and expiries by each node's."""
    before, theirs, after = time.time(), postgres_facts.clock(tx), time.time()
    if (skew := max(before - theirs, theirs - after)) > _SKEW:
        side = "behind" if theirs > after else "ahead of"
        text = f"This machine's clock is {skew:.0f} s {side} PostgreSQL's."
        yield Finding("warning", text, "Run NTP on every machine, or schedules are off by as much.")


def _redis(cluster: ClusterSettings) -> Iterator[Finding]:
    try:
        if trouble := greet(cluster):
            text = f"It cannot be reached, so work is shared more slowly: {trouble}"
            yield Finding("warning", text, "Check `redis_url`, and that the server is running.")
        else:
            yield Finding("ok", "It answers.")
    except Fatal as error:
        yield refusal(error)


def _cluster(home: Home, config: Config, cluster: ClusterSettings) -> Iterator[Finding]:
    try:
        claim.refuse_unmoved(home)
        with postgres_facts.reading(cluster.database_url) as (tx, revision):
            claim.check(home, tx if revision else None)
            if not (live := leases.live(tx) if revision else []):
                yield Finding("note", "No node is running.", "Start `peergate run`.")
                return
            volume = Volume(home, [workspace.path for workspace in config.workspaces])
            volume.verify(lambda: leases.ends(tx), live, cluster.lease)
            volume.verify_workspaces(live)
        names = ", ".join(member.name for member in live)
        yield Finding("ok", f"{len(live)} node(s) share this home: {names}.")
    except StoreError:
        return  # the database's own check says why
    except Fatal as error:
        yield refusal(error)
