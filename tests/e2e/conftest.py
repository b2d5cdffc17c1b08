"""With `--both`, the files that ask most of the store run on PostgreSQL as well."""

ON_BOTH = {"admin", "budgets", "cards", "chatting", "forget", "full_disk", "history"}


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    chosen = metafunc.config.option.both and test.path.stem.removeprefix("test_") in ON_BOTH
    if chosen and "backend" in metafunc.fixturenames and not test.get_closest_marker("sqlite_only"):
        metafunc.parametrize("backend", ["sqlite", "postgresql"])
