import sys

import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects.postgresql import insert

engine = sa.create_engine("postgresql://", future=True, pool_pre_ping=True)
Base = orm.declarative_base()


class Customer(Base):
    __table__ = sa.Table("customers", Base.metadata, autoload_with=engine)
    id_number = orm.deferred(__table__.c.id_number)


class Order(Base):
    __table__ = sa.Table("orders", Base.metadata, autoload_with=engine)
    customer = orm.relationship(
        Customer, primaryjoin="foreign(Order.customer_id) == Customer.customer_id", lazy="joined"
    )


def read(session):
    everything = sa.MetaData()
    everything.reflect(engine, views=True)
    print([(str(column), column.type) for table in everything.sorted_tables for column in table.c])
    print(sa.inspect(engine).get_view_definition("open_orders"))
    gifts = session.query(Order).filter(Order.note["gift"].as_boolean()).order_by(Order.order_id)
    print([(order.amount, order.customer.name) for order in gifts.limit(4)], gifts.count())
    print(session.query(Customer).count(), session.query(gifts.exists()).scalar())
    totals = sa.select(Order.status, sa.func.sum(Order.amount)).group_by(Order.status).cte()
    streamed = sa.select(totals).order_by("status").execution_options(yield_per=1)
    print(list(session.execute(streamed)))


def write(session):
    session.add_all(Order(order_id=number, note={"a": [1]}) for number in range(30, 40))
    session.get(Order, 1, with_for_update={"of": Order}).status = "held"
    with session.begin_nested():
        session.delete(session.get(Order, 2))
    new = insert(Order).values(order_id=3, status="again")
    merged = new.on_conflict_do_update(index_elements=["order_id"], set_=new.excluded)
    print(session.execute(merged.returning(Order.status)).all())
    session.commit()


def refused(session):
    try:
        session.execute(sa.text("select * from employee_compensation"))
    except sa.exc.ProgrammingError as error:
        print(error.orig.pgcode)
    session.rollback()
    print(session.query(Order).count())


globals()[sys.argv[1]](orm.Session(engine))
