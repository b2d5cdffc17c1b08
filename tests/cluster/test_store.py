"""What people notice of PostgreSQL itself."""

from tests.e2e.test_forget import forgets
from tests.standins.serving import until

NOTE_WHO_IS_ALONE = """
CREATE TABLE accepted (id serial, alone boolean);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO accepted (alone) SELECT count(*) > 0 FROM pg_locks WHERE pid = pg_backend_pid()
    AND locktype = 'advisory' AND classid = 0 AND mode = 'ExclusiveLock';
    RETURN NEW;
END $$;
CREATE TRIGGER note AFTER INSERT ON seen FOR EACH ROW EXECUTE FUNCTION note()
"""


async def test_a_command_or_a_long_vacuum_holds_up_no_other_chat(gateway, ann, bob):
    await gateway.start()
    gateway.query(NOTE_WHO_IS_ALONE)
    for person, text in ((ann, "hello"), (bob, "/start"), (bob, "/new"), (bob, "hello")):
        person.says(text)  # in one poll
    for person in (ann, bob):
        await person.sees("You said: hello")
    were_alone = [alone for (alone,) in gateway.query("SELECT alone FROM accepted ORDER BY id")]
    assert were_alone == [False, False, True, False]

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
