-- The directory `1` is what these statements left, a transaction each, in format version 1.
-- Never make it again: it stands for the data that users have.
create role second superuser login;
create schema shop;
comment on schema shop is 'kept';
create type shop.mood as enum ('sad', 'glad');
create table shop.every (
    id bigint generated always as identity primary key,
    flag bool, small int2, single float4, double float8,
    fixed numeric(10, 2), wide numeric(30, 4), tagged numeric, general numeric,
    word varchar(9) unique, padded char(4), bytes bytea, token uuid,
    day date, clock time, moment timestamp, instant timestamptz, span interval,
    list int[], document json, mood shop.mood, gone text
);
insert into shop.every values
    (default, true, -7, 1.5, 'NaN', 1.5, 1e25, 1.0, 'NaN', 'één', 'ab', '\x00ff',
     '123e4567-e89b-12d3-a456-426614174000', 'infinity', '24:00', '0044-03-15 12:00 BC',
     '2020-01-01 00:00+02', '1 mon -2 days 00:00:03.5', '[0:1]={1,NULL}', '{"a":  1}', 'glad', 'x');
insert into shop.every (word, tagged, general) values ('deleted', 1, 1), ('two', 2.250, 1e50);
vacuum shop.every;
delete from shop.every where word = 'deleted';
alter table shop.every drop gone, add later numeric default 7.0;
insert into shop.every (word, fixed, span, later) values ('logged', 3, '1 year', null), ('brief', 0, null, 1);
update shop.every set small = 1 where word = 'logged';
delete from shop.every where word = 'brief';
create table shop.child (
    id serial, parent bigint references shop.every on delete cascade,
    amount int not null default 5 check (amount > 0), twice int generated always as (amount * 2) stored,
    code text
);
create unique index on shop.child (lower(code)) where amount > 1;
insert into shop.child (parent, code) values (1, 'A'), (4, 'B');
create view shop.words as select word, mood from shop.every where id < 4;
create materialized view shop.counted as select count(*) from shop.every;
alter table shop.every rename word to name;
