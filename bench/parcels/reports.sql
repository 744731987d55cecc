-- daily_volume
select (created_at at time zone 'Europe/Berlin')::date, count(*), sum(fee), avg(weight)
from parcels group by 1 order by 1;

-- status_by_month
select date_trunc('month', created_at), count(*) filter (where status = 'delivered'),
       count(*) filter (where status in ('lost', 'returned')), sum(case when is_insured then fee else 0 end)
from parcels group by 1 order by 1;

-- top_merchants
select m.id, m.name, m.tier, count(*), sum(p.fee) as fees
from parcels p join merchants m on m.id = p.merchant_id
where p.created_at >= timestamptz '2025-07-01 00:00+00'
group by m.id, m.name, m.tier order by fees desc, m.id limit 25;

-- fees_by_region
select m.country, m.tier, count(*), sum(p.fee)
from parcels p join merchants m on m.id = p.merchant_id group by rollup (m.country, m.tier);

-- active_merchants
select date_trunc('week', created_at), count(distinct merchant_id), count(distinct recipient)
from parcels group by 1 order by 1;

-- idle_merchants
select tier, count(*) from merchants m
where not exists (
    select 1 from parcels p
    where p.merchant_id = m.id and p.created_at >= timestamptz '2025-12-01 00:00+00')
group by 1;

-- delivery_times
select c.depot, percentile_cont(0.5) within group (order by extract(epoch from p.delivered_at - p.created_at)),
       percentile_disc(0.95) within group (order by p.weight), floor(stddev(p.weight) * 100)
from parcels p join couriers c on c.id = p.courier_id where p.status = 'delivered' group by 1;

-- services
select details ->> 'service', count(*), sum((details ->> 'items')::int) from parcels group by 1;

-- top_cities
select details -> 'address' ->> 'city', count(*), sum(fee) from parcels
where (details ->> 'service') = 'express' group by 1 order by 2 desc, 1 limit 20;

-- handling
select h.label, count(*) from parcels p, jsonb_array_elements_text(p.details -> 'handling') h (label)
where p.is_insured group by 1;

-- daily_pickups
select m.country, count(*) from parcels p join merchants m on m.id = p.merchant_id
where jsonb_contains(m.settings, '{"pickup": {"daily": true}}') and p.status <> 'delivered' group by 1;

-- weak_scanners
select reading ->> 'device', count(*) from scans
where (reading ->> 'battery')::int < 10 and scanned_at >= timestamptz '2025-10-01 00:00+00'
group by 1 order by 2 desc, 1 limit 10;

-- mail_domains
select lower(split_part(recipient, '@', 2)), count(*) from parcels group by 1 order by 2 desc, 1 limit 10;

-- damage_notes
select id, reference, note from parcels where note ilike '%damaged%' order by created_at desc, id limit 50;

-- latest_page
select p.id, p.reference, p.recipient, p.details ->> 'service', m.name, c.name
from parcels p join merchants m on m.id = p.merchant_id left join couriers c on c.id = p.courier_id
where p.status = 'in transit' order by p.created_at desc, p.id limit 50 offset 100;

-- last_scan
select kind, count(*) from (
    select distinct on (parcel_id) parcel_id, kind from scans order by parcel_id, scanned_at desc, id) s
group by 1;

-- time_between_scans
select kind, count(gap), avg(gap) from (
    select kind, extract(epoch from scanned_at - lag(scanned_at) over (partition by parcel_id order by id)) as gap
    from scans) s
group by 1;

-- dearest_three
select count(*), sum(fee) from (
    select fee, row_number() over (partition by merchant_id order by fee desc) as place from parcels) p
where place <= 3;

-- moving_average
select currency, day, avg(fees) over (partition by currency order by day rows 6 preceding),
       sum(fees) over (partition by currency order by day)
from (select currency, created_at::date as day, sum(fee) as fees from parcels group by 1, 2) d;

-- bursts
select max(recent), avg(recent) from (
    select count(*) over (partition by merchant_id order by created_at
                          range between interval '24 hours' preceding and current row) as recent
    from parcels) p;

-- deciles
select decile, count(*), sum(fees) from (
    select sum(fee) as fees, ntile(10) over (order by sum(fee)) as decile from parcels group by recipient) r
group by 1;

-- returning_recipients
with firsts as (select recipient, date_trunc('month', min(created_at)) as cohort from parcels group by 1)
select cohort, date_trunc('month', created_at), count(distinct recipient)
from parcels join firsts using (recipient) group by 1, 2;

-- exceptions
select m.tier, s.depot, count(*), count(distinct p.id)
from scans s join parcels p on p.id = s.parcel_id join merchants m on m.id = p.merchant_id
where s.kind = 'exception' group by 1, 2;

-- fees_in_euros
select date_trunc('quarter', p.created_at), sum(p.fee * r.rate)
from parcels p join exchange_rates r
    on r.currency = p.currency and p.created_at >= r.valid_from and p.created_at < r.valid_to
group by 1;

-- newest_of_each
select m.name, p.reference from merchants m, lateral (
    select reference from parcels where merchant_id = m.id order by created_at desc, id limit 2) p
where m.tier = 'enterprise' and m.country = 'FR';

-- journeys
select journey, count(*) from (
    select string_agg(kind, ' > ' order by id) as journey from scans
    where scanned_at >= timestamptz '2025-11-01 00:00+00' group by parcel_id) j
group by 1;

-- chain_of_command
with recursive chain as (
    select id, 0 as level from couriers where manager_id is null
    union all select c.id, level + 1 from couriers c join chain on c.manager_id = chain.id)
select level, count(*), sum(fee) from chain join parcels on courier_id = chain.id group by 1;
