import psycopg
import pytest

LIBRARY = """
create type binding as enum ('paper', 'cloth');
create table authors (id serial primary key, name varchar(40) not null unique);
create table books (
    id bigint generated always as identity primary key,
    author_id int not null references authors on delete cascade,
    title text not null,
    price numeric(6, 2) default 9.99 check (price > 0),
    binding binding,
    tags text[]
);
create index books_by_title on books (title desc);
create view shelf as select title, name from books join authors on authors.id = author_id;
comment on table books is 'What is in stock';
comment on column books.price is 'In euros';
insert into authors (name) values ('Ngũgĩ'), ('Woolf');
insert into books (author_id, title, price, binding, tags) values
    (1, 'Petals of Blood', 12.50, 'paper', '{novel,kenya}'),
    (2, 'Orlando', 8, 'cloth', '{novel}'),
    (2, 'Flush', null, null, null);
"""


@pytest.fixture(params=["dsn", "oracle"], ids=["howdah", "postgresql"])
def library(request):
    """The DSN of a small database. Each test also runs on PostgreSQL, which vouches for it."""
    dsn = request.getfixturevalue(request.param)
    with psycopg.connect(dsn) as connection:
        connection.execute(LIBRARY)
    return dsn
