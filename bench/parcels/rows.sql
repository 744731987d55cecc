-- DuckDB's SQL. `hash` scatters the values, the same way in every run. Products of two draws skew them.
create macro draw(n, salt, count) as (hash(n, salt) % count::ubigint)::bigint;
create macro skewed(n, salt, count) as draw(n, salt, count) * draw(n, salt + 100, 1000) // 1000;
create macro pick(n, salt, words) as words[1 + skewed(n, salt, len(words) + 1) % len(words)];
create macro key(kind, n) as md5(kind || n)::uuid;
create macro moment(seconds) as timestamptz '2025-01-01 00:00+00' + to_seconds(seconds);
create macro sent(n) as n * 31536000 // getvariable('parcels');
create macro merchant_count() as 1 + getvariable('parcels') // 50;
create macro courier_count() as 1 + getvariable('parcels') // 400;

create view merchants as
select key('merchant', n), 'Shop ' || upper(md5(n::text)[:6]) || pick(n, 1, [' Ltd', ' GmbH', ' & Söhne', ' SA']),
       pick(n, 2, ['DE', 'GB', 'FR', 'NL', 'PL', 'ES', 'SE', 'CH']), pick(n, 3, ['basic', 'plus', 'enterprise']),
       json_object('labels', pick(n, 4, ['pdf', 'zpl']), 'pickup', json_object('daily', n % 3 = 0, 'hour', 8 + n % 10)),
       moment(-draw(n, 5, 90000000))
from range(merchant_count()) t (n);

create view couriers as
select key('courier', n), 'Courier ' || n, 'depot ' || skewed(n, 6, 60),
       case when n > 0 then key('courier', (n - 1) // 6) end, moment(-draw(n, 7, 90000000))
from range(courier_count()) t (n);

create view parcels as
select key('parcel', n), key('merchant', skewed(n, 8, merchant_count())),
       case when n % 25 > 0 then key('courier', draw(n, 9, courier_count())) end,
       'PX-' || lpad(n::text, 9, '0'),
       pick(who, 10, ['anna', 'Ben', 'chloé', 'dmitri', 'Eva']) || '.' || who || '@'
           || pick(who, 11, ['mail.example', 'post.example', 'Inbox.example', 'firm' || who % 900 || '.example']),
       case when fate < 90 then 'delivered' when fate < 96 then 'in transit' when fate < 99 then 'returned' else 'lost' end,
       pick(n, 12, ['EUR', 'GBP', 'PLN', 'SEK', 'CHF']), ((299 + skewed(n, 13, 6000)) / 100)::decimal(10, 2),
       (1 + skewed(n, 14, 1920)) / 64, n % 7 = 0,
       json_object(
           'service', pick(n, 15, ['standard', 'express', 'locker', 'freight']),
           'address', json_object('city', 'City ' || skewed(who, 16, 3000), 'postcode', lpad(draw(who, 17, 99999)::text, 5, '0')),
           'items', 1 + skewed(n, 18, 9),
           'handling', ['fragile', 'signature', 'upright', 'chilled'][1 + draw(n, 19, 4) : draw(n, 20, 5)]),
       case when n % 6 = 0 then pick(n, 21, ['Leave it with a neighbour', 'Ring twice', 'Box arrived DAMAGED', 'Gate code']) || ', no. ' || draw(n, 22, 5000) end,
       moment(sent(n)), case when fate < 90 then moment(sent(n) + 40000 + skewed(n, 23, 600000)) end
from (select n, draw(n, 24, 100) as fate, skewed(n, 25, getvariable('parcels') // 2) as who
      from range(getvariable('parcels')) t (n));

create view scans as
select n, key('parcel', n // 4),
       case when draw(n, 26, 40) = 0 then 'exception' else ['collected', 'sorted', 'loaded', 'handed over'][1 + n % 4] end,
       'depot ' || skewed(n, 27, 60),
       json_object('device', 'scanner-' || skewed(n, 28, 800), 'battery', draw(n, 29, 101), 'firmware', pick(n, 30, ['4.2', '4.1', '3.9'])),
       moment(sent(n // 4) + n % 4 * 30000 + draw(n, 31, 30000))
from range(4 * getvariable('parcels')) t (n);

create view exchange_rates as
select currency, moment(day * 86400), moment((day + 1) * 86400), (0.2 + draw(day, currency, 900000) / 1e6)::decimal(12, 6)
from range(366) t (day), unnest(['EUR', 'GBP', 'PLN', 'SEK', 'CHF']) c (currency);
