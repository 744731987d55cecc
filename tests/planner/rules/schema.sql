create table shop (id int primary key, town text not null, code varchar(4) unique);
create table sale (
    id int primary key, shop int, item text, units int, price numeric(6,2), weight numeric,
    ratio float8, day date
);
create table refund (sale int not null, units smallint, reason text);
create view pens as select shop, item, units from sale where item = 'pen';
create view totals as select shop, sum(units) as units from sale group by shop;
create view running as
    select id, shop, sum(units) over (partition by shop order by id) as so_far from sale;
insert into shop values (1, 'Oslo', 'osl'), (2, 'Lund', null), (3, 'Lund', null), (4, 'Bari', 'bri');
insert into sale values
    (1, 1, 'pen', 3, 2.50, 1.5, 0, '2025-01-01'),
    (2, 1, 'ink', 0, 4.00, 1.50, '-0', '2025-01-02'),
    (3, 2, 'pen', 5, 2.50, 1.500, 0.5, '2025-01-02'),
    (4, 2, 'pad', null, null, null, 'NaN', null),
    (5, null, 'pen', 2, 3.00, 2, null, '2025-02-01'),
    (6, 9, null, 7, 1.25, 2.0, 0.5, '2025-02-03');
insert into refund values (1, 1, 'bent'), (1, 2, null), (3, 0, 'late'), (8, null, 'lost');

create function gross(net numeric, rate numeric default 0.2) returns numeric strict
    return net * (1 + rate);
create function size_of(units int) returns text language plpgsql as $$
declare twice int := units * 2;
begin
    if twice > 6 then return 'large'; elsif units is null then return null; end if;
    return 'small';
end $$;
create function share_of(units int) returns int language plpgsql as $$
declare share int := 100 / (units + 1000);
begin
    if units > 1 then return share; end if;
    return 0;
end $$;
create function factorial_of(n int) returns bigint language plpgsql as $$
begin
    if n > 1 then return n * factorial_of(n - 1); end if;
    return 1;
end $$;

create table visit as select g as id, g % 5000 as guest, g % 3 as door, g % 4000 as seat
    from generate_series(1, 20000) g;
create index visit_guest on visit (guest, id);
create index visit_door on visit (door);
create index visit_seat on visit (seat) where door = 1;
create table happening (id int primary key, guest int, facts jsonb);

create function visits_at(wanted int) returns setof visit language sql stable
    as 'select * from visit where door = wanted';
create function visits_now(wanted int) returns setof visit language sql
    as 'select * from visit where door = wanted';

create table reading (day date, kind text) partition by range (day);
create table reading_2024 partition of reading for values from ('2024-01-01') to ('2025-01-01');
create table reading_2025 partition of reading for values from ('2025-01-01') to ('2026-01-01');
create table reading_other partition of reading default;
create table route (id int primary key, shops int[]);
insert into route values (1, '{1,1,3}'), (2, null), (3, '{}'), (4, '{2,null}');
