"""Statements that run on the driver's cursor give what SQLAlchemy's own way gives."""

import sqlalchemy as sa

from gateway.store.database import Tx
from gateway.store.sqlite_statements import QuickTx

things = sa.Table(
    "things",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text),
    sa.Column("on", sa.Boolean),
    sa.Column("at", sa.Double),
)


def story(tx):
    c, low, ids = things.c, sa.bindparam("low"), sa.bindparam("ids", expanding=True)
    told = [tx.insert(things.insert(), name="? :id", on=on, at=1) for on in (True, False, None)]
    among = sa.select(c.name, c.on, c.id > low).where(c.id.in_(ids), c.at >= low, c.name != "x")
    for wanted in ([], [3, 1], list(range(1000))):
        told += tx.all(among.order_by(c.id).limit(2), ids=wanted, low=1)
    change = things.update().where(c.id > low, c.id < low + 2)
    told += [tx.run(change, name="new", low=1), tx.run(change, at=2, low=9)]
    told += tx.all(sa.select(things, c.id.label("again")).order_by(c.id))
    told += [tx.first(things.delete().returning(c.on)), tx.first(things.select())]
    return repr([each._asdict() if hasattr(each, "_asdict") else each for each in told])


def test_values_types_and_names_are_the_same():
    def told(transaction):
        with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
            things.create(connection)
            return story(transaction(connection))

    assert told(lambda c: QuickTx(c, c.connection.driver_connection)) == told(Tx)
