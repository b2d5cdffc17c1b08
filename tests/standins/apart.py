"""A gateway of two nodes: one only receives, and the other does every turn and send.

The program is not told. A trigger in its database gives each lease to the node with that job.
"""

import re

from .gateway import START_PATIENCE, Gateway
from .serving import free_port, until

_DIVIDE = """
CREATE OR REPLACE FUNCTION divide() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE meant bigint;
BEGIN
    SELECT max(id) INTO meant FROM nodes WHERE left_at IS NULL
        AND (name LIKE '% {receiver}') = (NEW.name LIKE 'channel %');
    IF meant = NEW.node_id OR NEW.name !~ '^(chat|channel) ' THEN RETURN NEW; END IF;
    IF meant IS NOT NULL AND NEW.name LIKE 'chat %' THEN
        INSERT INTO leases (name, node_id) VALUES (NEW.name, meant) ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER divide BEFORE INSERT ON leases FOR EACH ROW EXECUTE FUNCTION divide()
"""


def divide_work(gateway, receiver):
    """The node that listens at this address receives, and the newest other one has the chats."""
    gateway.query(_DIVIDE.format(receiver=receiver))


def share_work(gateway):
    gateway.query("DROP FUNCTION divide CASCADE")


class _Both:
    """They start and end together, and it is the receiver that is signalled."""

    def __init__(self, receiver, worker):
        self.both, self.pid = (receiver, worker), receiver.pid

    def terminate(self):
        for each in self.both:
            each.terminate()

    def kill(self):
        for each in self.both:
            each.kill()

    def wait(self):
        for each in self.both:
            each.wait()

    def poll(self):
        codes = [each.poll() for each in self.both]
        if codes[0] and codes[1] is None:  # the receiver has failed
            self.both[1].kill()
            self.both[1].wait()
            return codes[0]
        return None if None in codes else codes[0] or codes[1]

    returncode = property(poll)


class Apart(Gateway):
    """Both nodes write to `output`. Call `use_cluster` with a prepared database first."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._second = f"127.0.0.1:{free_port()}"
        del self.config["server"]["listen"]
        self.env["PEERGATE_LISTEN"] = self.listen

    def spawn(self, **changes):
        divide_work(self, self.listen)
        self.env["PEERGATE_LISTEN"] = self._second
        super().spawn(**changes)
        worker, self.process = self.process, None
        self.env["PEERGATE_LISTEN"] = self.listen
        super().spawn()
        self.process = _Both(self.process, worker)

    async def reload(self, **changes):
        def verdicts():
            return re.findall(r"configuration (is|stays) in force", self.output)

        before = len(verdicts())
        await super().reload(**changes)
        await until(lambda: verdicts()[before + 1 :], START_PATIENCE)
        return set(verdicts()[before:]) == {"is"}
