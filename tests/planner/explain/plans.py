"""A small database, queries that cover every kind of step, and ways to read their plans."""

import json

SHOP = """
create table item (id int primary key, kind text, price numeric(6, 2));
insert into item select n, 'k' || n % 5, n from generate_series(1, 20) n;
create table sale (item int, amount int, note text);
insert into sale select n % 20 + 1, n, 'n' || n from generate_series(1, 200) n;
"""

QUERIES = [
    "select 1",
    "select * from item where id = 3",
    "select kind, sum(amount) from sale join item on item = id where id < 9 group by 1",
    "select kind, id, count(*) from item where id = 4 or kind = 'k1' group by rollup (kind, id)",
    "select item, amount, count(*) from sale where item = 3 group by item, amount",
    "select rank() over (partition by item order by amount) from sale order by 1 limit 3",
    "select 2, id from item union all select 2, item from sale where note <> '<a & \"b\">'",
    "select id from item except all select item from sale",
    "select id, (select max(amount) from sale), unnest(array[id, 1]) from item",
    "select id from item where price > (select avg(amount) from sale where item = id) and id > 2",
    "select * from item left join sale on amount < id, generate_series(1, 2), (values (1), (2)) v",
    "with recursive n (i) as (select 1 union all select i + 1 from n where i < 5) select i from n",
    "select * from (select id from item order by id limit 5) s where id > 2",
    "update item set price = 1 where id not in (select item from sale)",
]


def text(session, query, options="costs off"):
    return "\n".join(line for (line,) in session.query(f"explain ({options}) {query}"))


def document(session, query, options="costs on"):
    [found] = json.loads(text(session, query, f"format json, {options}"))
    return found


def steps(node):
    yield node
    for child in node.get("Plans", []):
        yield from steps(child)


def steps_of(session, query, options="costs on"):
    return list(steps(document(session, query, options)["Plan"]))
