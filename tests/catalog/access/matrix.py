"""Roles, what each is granted, and the statements that each tries. `@` makes a name unique."""

SET_UP = """
create role owner@; create role other@; create role readers@; create role boss@ superuser;
create schema s authorization owner@; create schema shut authorization owner@;
grant usage on schema s to public;
set role owner@;
create type s.mood as enum ('low');
create table s.t (id int primary key, a int, b int);
create table s.ser (id serial, n int);
create table s.ident (id int generated always as identity, n int);
create table shut.t (n int);
create sequence s.seq;
insert into s.t values (1, 1, 1);
create view s.v as select id, a from s.t;
create view s.inv with (security_invoker) as select id, a from s.t;
create view s.through as select n from shut.t;
create materialized view s.m as select a from s.t;
create index i on s.t (a);
reset role;
create view s.unbacked as select a from s.t;
alter view s.unbacked owner to other@;
grant all on s.unbacked to public;
grant select on s.t to readers@;
"""

GRANTS = [
    "",
    *(f"grant {each} on s.t to me@" for each in ("select", "insert", "update", "delete")),
    *(f"grant {each} on s.t to me@" for each in ("truncate", "references", "maintain", "all")),
    "grant select (id, a) on s.t to me@",
    "grant select (b), insert (id, a), update (a) on s.t to me@",
    "grant select (id), insert, update (b), delete on s.t to me@",
    "grant select on s.t to me@ with grant option",
    "grant select on s.t to public",
    "grant select on s.v, s.inv, s.through, s.m to me@",
    "grant select (id), update (a), insert, delete on s.v to me@",
    "grant all on s.inv to me@; grant select, update on s.t to me@",
    "grant insert on s.ser, s.ident to me@",
    "grant insert on s.ser to me@; grant usage on all sequences in schema s to me@",
    "grant select, update on s.seq to me@",
    "grant maintain on s.m to me@",
    "grant select on shut.t to me@",
    "grant select on shut.t to me@; grant usage on schema shut to me@",
    "grant create on schema s to me@; grant references (id), select on s.t to me@",
    "grant create on schema s to me@; revoke usage on type s.mood from public",
    "grant create on database {database} to me@",
    "revoke temporary on database {database} from public",
    "grant readers@ to me@",
    "grant readers@ to me@ with inherit false",
    "grant readers@ to me@ with admin option",
    "grant owner@ to me@",
    "grant owner@, other@ to me@ with set false; grant create on schema s to other@",
    "grant owner@, other@ to me@; grant create on schema s to other@",
    "alter schema s owner to me@",
    "alter database {database} owner to me@",
    "alter role me@ createrole",
    "alter role me@ createrole createdb; grant other@, boss@ to me@ with admin true, set false",
    *(f"grant pg_{each} to me@" for each in ("read_all_data", "write_all_data", "maintain")),
    "grant pg_monitor, pg_checkpoint to me@",
    "alter role me@ superuser",
]

STATEMENTS = """
select * from s.t
select a from s.t
select count(*) from s.t
select id from s.t where b = 1
select t from s.t
select x.id from s.t x join s.t y using (a) order by y.b
select 1 where exists (select from s.t where a > 0)
with w as (select b from s.t) select 1
select id from s.t for update
explain select b from s.t
copy s.t (id, a) to stdout
copy (select b from s.t) to stdout
copy s.t (id, a) from stdin
declare c cursor for select b from s.t
prepare p as select b from s.t; execute p
insert into s.t values (2, 2)
insert into s.t values (2, 2, 2)
insert into s.t (id) values (2) returning b
insert into s.t (id) values (1) on conflict do nothing
insert into s.t (id) values (1) on conflict (id) do nothing
insert into s.t (id) values (1) on conflict on constraint t_pkey do nothing
insert into s.t (id) values (1) on conflict (id) do update set b = 2
insert into s.t (id) values (1) on conflict (id) do update set b = excluded.a
update s.t set a = 2
update s.t set a = b
update s.t set b = 2 where id = 1
update s.t set a = 2 returning old.b
update s.t set a = 2 returning t
delete from s.t
delete from s.t where id = 1
with w as (delete from s.t) select 1
merge into s.t using (select 1 k) q on id = k when matched then update set b = 2
merge into s.t using (select 1 k) q on true when matched then delete
merge into s.t using (select 2 k) q on false when not matched then insert (id) values (k)
merge into s.t using (select 2 k) q on true when matched then do nothing
truncate s.t
lock s.t in access share mode
lock s.t in row exclusive mode
lock s.t
analyze s.t
select * from s.v
select id from s.v
select id from s.v for share
update s.v set a = 2 where id = 1
update s.v set id = 2
insert into s.v values (2, 2) returning a
delete from s.v where a = 1
select * from s.inv
update s.inv set a = 2
delete from s.inv
select * from s.through
select * from s.unbacked
update s.unbacked set a = 2
select * from s.m
refresh materialized view s.m
select * from shut.t
select 'shut.t'::regclass
set search_path = shut, s; select a from t
insert into s.ser (n) values (1)
insert into s.ident (n) values (1)
select nextval('s.seq') > 0
select setval('s.seq', 5)
select currval('s.ser_id_seq') > 0
select is_called is null from s.seq
create table s.new (n int)
create table public.new (n int)
create table s.new (m s.mood)
create table s.new (n int references s.t)
create table s.new (like s.t)
create table s.new as select b from s.t
create temporary table new as select b from s.t with no data
create temporary view new as select b from s.t
create or replace view s.v as select id, a from s.t
create sequence s.new
create type s.new as enum ()
create index on s.t (b)
create schema new
create schema new authorization other@
alter table s.t add c int
alter table s.t rename to new
alter table s.t set schema public
alter table s.t owner to other@
alter sequence s.seq restart
alter type s.mood add value 'high'
alter schema s rename to new
alter database {database} connection limit 9
alter database {database} set work_mem = '8MB'
comment on table s.t is 'x'
drop table s.ser
drop index s.i
drop type s.mood
drop schema s cascade
grant select on s.t to other@
grant select (a) on s.t to other@
revoke select on s.t from readers@
grant usage on schema shut to other@
alter default privileges for role owner@ grant select on tables to other@
create role new@
create role new@ createdb
create role new@ superuser
create role new@ in role readers@
alter role me@ password 'x'
alter role me@ connection limit 3
alter role me@ set work_mem = '8MB'
alter role me@ set log_statement = 'all'
alter role other@ login
alter role other@ replication
alter role other@ rename to new@
alter role boss@ password 'x'
comment on role other@ is 'x'
drop role readers@
drop role boss@
grant readers@ to other@
grant boss@ to other@
grant pg_read_all_data to me@
set role readers@
set role owner@
set session authorization me@
reassign owned by owner@ to other@
drop owned by other@
set log_min_duration_statement = 0
checkpoint
select count(*) > 0 from pg_authid
select table_name from information_schema.tables where table_schema in ('s', 'shut') order by 1
select column_name from information_schema.columns where table_name = 't' order by 1
select schema_name from information_schema.schemata where schema_name in ('s', 'shut') order by 1
select has_table_privilege('s.t', 'select'), has_column_privilege('s.t', 'a', 'update')
select has_table_privilege('s.t', 'select with grant option'), has_schema_privilege('shut', 'usage')
select pg_has_role('readers@', 'usage'), pg_has_role('owner@', 'set')
select pg_has_role('readers@', 'member'), pg_has_role('readers@', 'member with admin option')
""".strip().splitlines()
