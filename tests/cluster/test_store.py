"""What people notice of PostgreSQL itself."""

from tests.e2e.test_forget import forgets
from tests.standins.serving import until


async def test_a_long_vacuum_holds_up_no_chat_and_no_exit(gateway, ann, bob):
    await gateway.start()
    for person in (ann, bob):
        person.says("hello")
        await person.sees("You said: hello")
    with gateway.postgres.connection(gateway.database).transaction():
        gateway.query("LOCK audit IN SHARE UPDATE EXCLUSIVE MODE")  # which only a vacuum minds
        await forgets(ann)
        await until(
            lambda: gateway.query(
                "SELECT 1 FROM pg_locks WHERE mode ~ 'ShareUpdate' AND NOT granted"
            )
        )
        await forgets(bob)
        bob.says("who am I?")
        await bob.sees("You said: who am I?")
        assert await gateway.stop() == 0
    await gateway.start()
    for person in (ann, bob):
        await person.sees("Copies may be left in the database server's files")
