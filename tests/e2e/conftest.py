"""With `--both`, the files that ask most of the store run on PostgreSQL as well."""

ON_BOTH = {
    "access",
    "admin",
    "budgets",
    "cards",
    "chatting",
    "crashes",
    "delegation",
    "delivery",
    "forget",
    "full_disk",
    "history",
    "linking",
    "memory",
    "schedules",
    "workflows",
}


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    chosen = metafunc.config.option.both and test.path.stem.removeprefix("test_") in ON_BOTH
    if chosen and "backend" in metafunc.fixturenames and not test.get_closest_marker("sqlite_only"):
        metafunc.parametrize("backend", ["sqlite", "postgresql"])
