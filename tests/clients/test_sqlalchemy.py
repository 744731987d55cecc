"""SQLAlchemy: reflection from the catalogs, its DDL, and the ORM's writes."""

from decimal import Decimal

import psycopg
import pytest

sa = pytest.importorskip("sqlalchemy", reason="SQLAlchemy is not installed")
orm = pytest.importorskip("sqlalchemy.orm")
postgresql = pytest.importorskip("sqlalchemy.dialects.postgresql")


@pytest.fixture
def engine(library):
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(library))
    yield engine
    engine.dispose()


def test_a_table_is_reflected(engine):
    books = sa.Table("books", sa.MetaData(), autoload_with=engine)
    types = [each.type.compile(engine.dialect) for each in books.columns]
    assert types == ["BIGINT", "INTEGER", "TEXT", "NUMERIC(6, 2)", "binding", "TEXT[]"]
    assert books.c.binding.type.enums == ["paper", "cloth"]
    assert (books.comment, books.c.price.comment) == ("What is in stock", "In euros")
    assert list(books.primary_key) == [books.c.id]
    assert books.c.id.identity.always
    assert str(books.c.price.server_default.arg) == "9.99"
    [key] = books.foreign_keys
    assert (key.target_fullname, key.ondelete) == ("authors.id", "CASCADE")


def test_the_inspector_lists_the_schema(engine):
    inspector = sa.inspect(engine)
    assert sorted(inspector.get_table_names()) == ["authors", "books"]
    assert inspector.get_view_names() == ["shelf"]
    [index] = inspector.get_indexes("books")
    assert (index["name"], index["column_sorting"]) == ("books_by_title", {"title": ("desc",)})
    assert [it["column_names"] for it in inspector.get_unique_constraints("authors")] == [["name"]]
    assert [it["sqltext"] for it in inspector.get_check_constraints("books")] == [
        "price > 0::numeric"
    ]


def test_mapped_classes_are_created_filled_and_dropped(engine):
    class Base(orm.DeclarativeBase):
        pass

    class Loan(Base):
        __tablename__ = "loans"
        id = sa.Column(sa.Integer, primary_key=True)
        state = sa.Column(sa.Enum("out", "back", name="loan_state"), server_default="out")
        notes = sa.Column(postgresql.JSONB)

    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        loans = [Loan(notes={"weeks": weeks}) for weeks in (1, 2, 3)]
        session.add_all(loans)
        session.flush()
        assert [(it.id, it.state) for it in loans] == [(1, "out"), (2, "out"), (3, "out")]
        loans[1].state = "back"
        session.commit()
        query = sa.select(Loan.state).where(Loan.notes["weeks"].as_integer() > 1).order_by(Loan.id)
        assert session.scalars(query).all() == ["back", "out"]
    Base.metadata.drop_all(engine)
    assert [each["name"] for each in sa.inspect(engine).get_enums()] == ["binding"]


def test_an_upsert_returns_its_row(engine):
    books = sa.Table("books", sa.MetaData(), autoload_with=engine)
    sa.Index("one_title", books.c.title, unique=True).create(engine)
    insert = postgresql.insert(books).values(author_id=2, title="Orlando", price=3)
    upsert = insert.on_conflict_do_update(
        index_elements=["title"], set_={"price": books.c.price + insert.excluded.price}
    )
    with engine.begin() as connection:
        row = connection.execute(upsert.returning(books.c.id, books.c.price)).one()
    assert row == (2, Decimal("11.00"))
