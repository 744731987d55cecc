"""psql's own commands, which it answers from the catalogs."""

import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("psql"), reason="psql is not on PATH")


def psql(dsn, script):
    command = ["psql", "--no-psqlrc", "--quiet", "--no-align", "--set=ON_ERROR_STOP=1", dsn]
    return subprocess.run(command, input=script, capture_output=True, encoding="utf-8")


def lines(dsn, script):
    done = psql(dsn, script)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.strip() for line in done.stdout.splitlines()]


def test_describing_a_table(library):
    assert lines(library, r"\d books") == [
        'Table "public.books"',
        "Column|Type|Collation|Nullable|Default",
        "id|bigint||not null|generated always as identity",
        "author_id|integer||not null|",
        "title|text||not null|",
        "price|numeric(6,2)|||9.99",
        "binding|binding|||",
        "tags|text[]|||",
        "Indexes:",
        '"books_pkey" PRIMARY KEY, btree (id)',
        '"books_by_title" btree (title DESC)',
        "Check constraints:",
        '"books_price_check" CHECK (price > 0::numeric)',
        "Foreign-key constraints:",
        '"books_author_id_fkey" FOREIGN KEY (author_id) REFERENCES authors(id) ON DELETE CASCADE',
    ]


def test_listing_relations(library):
    assert lines(library, "\\t\n\\dtv") == [
        "public|authors|table|postgres",
        "public|books|table|postgres",
        "public|shelf|view|postgres",
    ]


def test_showing_a_view(library):
    assert lines(library, r"\sv shelf") == [
        "CREATE OR REPLACE VIEW public.shelf AS",
        "SELECT books.title,",
        "authors.name",
        "FROM books",
        "JOIN authors ON authors.id = books.author_id",
    ]


def test_listing_privileges(library):
    assert lines(library, "grant select, update (price) on books to public;\n\\t\n\\dp books") == [
        "public|books|table|postgres=arwdDxtm/postgres",
        "=r/postgres|price:",
        "=w/postgres|",
    ]


def test_copying_a_file_out_and_in(library, tmp_path):
    file = tmp_path / "authors.csv"
    script = f"""
        \\copy (select upper(name) from authors order by id) to '{file}' csv
        \\copy authors (name) from '{file}' csv
        select id, name from authors where id > 2 order by id;"""
    assert lines(library, script) == ["id|name", "3|NGŨGĨ", "4|WOOLF", "(2 rows)"]


def test_an_error_points_at_its_cause(library):
    done = psql(library, "select title, pages from books;")
    assert done.returncode == 3
    assert done.stderr.splitlines()[:3] == [
        'ERROR:  column "pages" does not exist',
        "LINE 1: select title, pages from books;",
        "                      ^",
    ]
